package io.jfabric.tests.architecture;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import io.jfabric.Request;
import io.jfabric.collectives.Collective;
import io.jfabric.internal.support.Completion;
import io.jfabric.messaging.Operation;
import io.jfabric.zerocopy.Transfer;
import java.net.ServerSocket;
import java.nio.channels.ServerSocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;

/** Dependencies point down only. */
class LayerTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .withImportOption(location -> !location.contains("/io/jfabric/tests/"))
          .importPackages("io.jfabric");

  private static final String API = "io.jfabric";
  private static final String UNSAFE = "io.jfabric.unsafe";
  private static final String SPI = "io.jfabric.spi";
  private static final String TEXT = "io.jfabric.internal.text";
  private static final String SUPPORT = "io.jfabric.internal.support..";
  private static final String HOST = "io.jfabric.host..";
  private static final String BOOT = "io.jfabric.bindings.boot..";
  private static final String JAVACPP = "org.bytedeco.javacpp..";

  @Test
  void coreDependsOnTheJdkAlone() {
    String[] core = {API, UNSAFE, SPI, "io.jfabric.internal.."};

    classes()
        .that()
        .resideInAnyPackage(core)
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(withJdk(core))
        .check(PRODUCT);
  }

  @Test
  void backendInterfaceKnowsNothingOfTheEngine() {
    assertDependsOnlyOn(SPI, API);
  }

  @Test
  void sharedMechanismsKnowNothingOfTheEngine() {
    assertDependsOnlyOn(SUPPORT, API, TEXT);
  }

  @Test
  void onlyTheSharedServerListensOnTcp() {
    noClasses()
        .that()
        .resideOutsideOfPackage(SUPPORT)
        // A SelectorProvider has to name the type. It opens none for itself.
        .and()
        .doNotHaveFullyQualifiedName("io.jfabric.netty.KnownSelector")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(ServerSocket.class, ServerSocketChannel.class)
        .check(PRODUCT);
  }

  @Test
  void onlyTheEnvelopeChecksumsAFormat() {
    // The command line also checksums files, and the testkit memory in flight.
    noClasses()
        .that()
        .resideOutsideOfPackages(SUPPORT, "io.jfabric.cli..", "io.jfabric.testkit..")
        .should()
        .dependOnClassesThat()
        .belongToAnyOf(CRC32C.class)
        .check(PRODUCT);
  }

  @Test
  void everyHandleIsACompletion() {
    classes()
        .that()
        .implement(
            JavaClass.Predicates.belongToAnyOf(
                Request.class, Operation.class, Transfer.class, Collective.class))
        .should()
        .beAssignableTo(Completion.class)
        .check(PRODUCT);
  }

  @Test
  void enginePackagesDependDownwardsOnly() {
    // Each row may use those below it, and not its neighbours.
    List<List<String>> rows =
        List.of(
            List.of("setup"),
            List.of("worker"),
            List.of("tag", "rma", "stream"),
            List.of("am"),
            List.of("connection"),
            List.of("op", "control"),
            List.of("poll"),
            List.of("memory", "config"),
            List.of("events", "format"),
            List.of("support"),
            List.of("text"));
    List<String> below = new ArrayList<>(List.of(API, UNSAFE, SPI));
    for (int row = rows.size() - 1; row >= 0; row--) {
      List<String> packages =
          rows.get(row).stream().map(name -> "io.jfabric.internal." + name).toList();
      packages.forEach(each -> assertDependsOnlyOn(each, below.toArray(String[]::new)));
      below.addAll(packages);
    }
    classes()
        .that()
        .resideInAPackage("io.jfabric.internal..")
        .should()
        .resideInAnyPackage(below.toArray(String[]::new))
        .check(PRODUCT);
  }

  @Test
  void bindingsKnowNothingOfTheCore() {
    assertDependsOnlyOn(BOOT, JAVACPP);
    assertDependsOnlyOn("io.jfabric.bindings.libfabric..", BOOT, JAVACPP);
    assertDependsOnlyOn("io.jfabric.bindings.ucx..", BOOT, JAVACPP);
  }

  @Test
  void backendsKnowNeitherTheEngineNorEachOther() {
    assertDependsOnlyOn(HOST, API, SPI, TEXT, BOOT, JAVACPP);
    assertDependsOnlyOn(
        "io.jfabric.ofi..", API, SPI, TEXT, HOST, BOOT, JAVACPP, "io.jfabric.bindings.libfabric..");
    assertDependsOnlyOn(
        "io.jfabric.ucx..", API, SPI, TEXT, HOST, BOOT, JAVACPP, "io.jfabric.bindings.ucx..");
    assertDependsOnlyOn("io.jfabric.testkit..", API, SPI, TEXT, HOST);
  }

  @Test
  void patternsAndProgramsUseThePublicApiAlone() {
    noClasses()
        .that()
        .resideOutsideOfPackages(
            API,
            UNSAFE,
            SPI,
            "io.jfabric.internal..",
            "io.jfabric.bindings..",
            HOST,
            "io.jfabric.ofi..",
            "io.jfabric.ucx..",
            "io.jfabric.testkit..")
        .should()
        .dependOnClassesThat(
            JavaClass.Predicates.resideInAnyPackage(
                    SPI,
                    "io.jfabric.internal..",
                    "io.jfabric.bindings..",
                    HOST,
                    "io.jfabric.ofi..",
                    "io.jfabric.ucx..",
                    JAVACPP)
                .and(JavaClass.Predicates.resideOutsideOfPackages(TEXT, SUPPORT)))
        .check(PRODUCT);
  }

  @Test
  void nothingDependsOnAProgram() {
    for (String program : List.of("io.jfabric.cli..", "io.jfabric.examples..")) {
      noClasses()
          .that()
          .resideOutsideOfPackage(program)
          .should()
          .dependOnClassesThat()
          .resideInAPackage(program)
          .check(PRODUCT);
    }
  }

  @Test
  void nothingUsesTheJdksInternals() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("sun..", "jdk.internal..")
        .check(PRODUCT);
  }

  private static void assertDependsOnlyOn(String layer, String... below) {
    String[] allowed = Stream.concat(Stream.of(layer), Stream.of(below)).toArray(String[]::new);

    classes()
        .that()
        .resideInAPackage(layer)
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(withJdk(allowed))
        .check(PRODUCT);
  }

  /** Arrays of primitives are in the package without a name, and JSpecify is only annotations. */
  private static String[] withJdk(String... packages) {
    return Stream.concat(
            Stream.of(packages),
            Stream.of("", "java..", "javax..", "jdk.jfr..", "jdk.net..", "org.jspecify.."))
        .toArray(String[]::new);
  }
}
