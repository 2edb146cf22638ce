import japicmp.cmp.JApiCmpArchive;
import japicmp.cmp.JarArchiveComparator;
import japicmp.cmp.JarArchiveComparatorOptions;
import japicmp.model.AccessModifier;
import japicmp.model.JApiClass;
import japicmp.model.JApiCompatibility;
import japicmp.model.JApiCompatibilityChange;
import japicmp.model.JApiCompatibilityChangeType;
import java.io.IOException;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * {@code CompareApi OLD_JARS NEW_JARS CHANGELOG} prints each break that japicmp finds, and exits
 * with 1 if the first column of the changelog's breaks does not name one: as {@code `Type.member`},
 * or as {@code `Type`} if the type itself has changed or its implementations need another method.
 */
public final class CompareApi {
  /** Exported for jfabric's own modules and backends. */
  private static final String NO_API = "io\\.jfabric\\.spi|.*\\.datapath|.*\\.NativeBoot";

  private final String changes;
  private final Set<String> explained = new TreeSet<>();
  private final Set<String> unexplained = new TreeSet<>();

  private CompareApi(String changes) {
    this.changes = changes;
  }

  public static void main(String[] args) throws IOException {
    List<Path> older = jars(args[0]);
    List<Path> newer = jars(args[1]);
    String changelog = Files.readString(Path.of(args[2]));
    String breaks = changelog.split("(?m)^#+ Breaks", 2)[1].split("\n#", 2)[0];
    CompareApi report = new CompareApi(breaks.replaceAll("(?m)^\\|([^|]*).*", "$1"));

    JarArchiveComparatorOptions options = new JarArchiveComparatorOptions();
    options.setAccessModifier(AccessModifier.PROTECTED);
    options.setClassPathMode(JarArchiveComparatorOptions.ClassPathMode.TWO_SEPARATE_CLASSPATHS);
    options.setOldClassPath(older.stream().map(Path::toString).toList());
    options.setNewClassPath(newer.stream().map(Path::toString).toList());
    Set<String> packages = exports(older);
    Set<String> stillExported = exports(newer);
    packages.stream()
        .filter(name -> !stillExported.contains(name))
        .forEach(name -> report.add(name, name + ": no longer exported"));
    List<JApiClass> types =
        new JarArchiveComparator(options)
            .compare(archives(older), archives(newer)).stream()
                .filter(type -> isApi(type, packages))
                .toList();
    types.forEach(report::check);

    report.explained.forEach(line -> System.out.println("in the changelog: " + line));
    report.unexplained.forEach(line -> System.out.println("NOT IN THE CHANGELOG: " + line));
    System.out.println("Compared " + types.size() + " types in " + packages.size() + " packages.");
    System.exit(types.isEmpty() || !report.unexplained.isEmpty() ? 1 : 0);
  }

  private static boolean isApi(JApiClass type, Set<String> packages) {
    String name = type.getFullyQualifiedName();
    return packages.contains(name.substring(0, Math.max(0, name.lastIndexOf('.'))))
        && !name.matches(NO_API)
        && type.getOldClass().filter(old -> Modifier.isPublic(old.getModifiers())).isPresent();
  }

  private void check(JApiClass type) {
    String name = type.getFullyQualifiedName().replaceAll(".*\\.", "").replace('$', '.');
    check(name, "", type);
    check(name, "", type.getSuperclass());
    type.getInterfaces().forEach(each -> check(name, "", each));
    type.getConstructors().forEach(each -> check(name, ".new", each));
    type.getMethods().forEach(each -> check(name, "." + each.getName(), each));
    type.getFields().forEach(each -> check(name, "." + each.getName(), each));
  }

  private void check(String type, String member, JApiCompatibility part) {
    for (JApiCompatibilityChange change : part.getCompatibilityChanges()) {
      if (!change.isBinaryCompatible() || !change.isSourceCompatible()) {
        boolean added = change.getType() == JApiCompatibilityChangeType.METHOD_ADDED_TO_INTERFACE;
        String name = added ? type : type + member;
        add(name, name + ": " + change.getType());
      }
    }
  }

  private void add(String name, String line) {
    (changes.contains("`" + name + "`") ? explained : unexplained).add(line);
  }

  private static List<Path> jars(String folder) throws IOException {
    try (Stream<Path> files = Files.list(Path.of(folder))) {
      return files.sorted().toList();
    }
  }

  private static Stream<Path> ours(List<Path> jars) {
    return jars.stream().filter(jar -> jar.getFileName().toString().startsWith("jfabric-"));
  }

  private static List<JApiCmpArchive> archives(List<Path> jars) {
    return ours(jars).map(jar -> new JApiCmpArchive(jar.toFile(), "1")).toList();
  }

  private static Set<String> exports(List<Path> jars) {
    return ModuleFinder.of(ours(jars).toArray(Path[]::new)).findAll().stream()
        .flatMap(module -> module.descriptor().exports().stream())
        .filter(export -> !export.isQualified() && !export.source().matches(NO_API))
        .map(ModuleDescriptor.Exports::source)
        .collect(Collectors.toSet());
  }
}
