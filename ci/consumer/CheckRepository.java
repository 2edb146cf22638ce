import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.jar.JarFile;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPath;
import javax.xml.xpath.XPathConstants;
import javax.xml.xpath.XPathFactory;
import org.w3c.dom.Node;
import org.w3c.dom.NodeList;

/**
 * {@code CheckRepository GROUP_FOLDER VERSION CONSUMERS} checks that what was installed suits any
 * build tool, and has all that Maven Central asks for but the signatures.
 */
public final class CheckRepository {
  private static final List<String> REQUIRED =
      List.of(
          "groupId",
          "artifactId",
          "version",
          "name",
          "description",
          "url",
          "licenses/license/name",
          "licenses/license/url",
          "developers/developer/name",
          "scm/connection",
          "scm/developerConnection",
          "scm/url");
  private static final String FORBIDDEN =
      "parent|profiles|properties|modules|build|repositories|pluginRepositories";

  /** The application in this folder is the consumer of these. */
  private static final Set<String> OF_THE_APPLICATION =
      Set.of("jfabric", "jfabric-host", "jfabric-bindings-boot", "jfabric-runtime");

  private final XPath xpath = XPathFactory.newInstance().newXPath();
  private final List<String> faults = new ArrayList<>();
  private final Set<String> inBom = new HashSet<>();
  private final Path group;
  private final String version;

  private CheckRepository(Path group, String version) {
    this.group = group;
    this.version = version;
  }

  public static void main(String[] args) throws Exception {
    CheckRepository check = new CheckRepository(Path.of(args[0]), args[1]);
    check.bom(Path.of(args[2]));
    try (Stream<Path> folders = Files.list(check.group)) {
      for (Path folder : folders.sorted().toList()) {
        String name = folder.getFileName().toString();
        // Maven leaves a folder where it has looked for a file in vain.
        if (Files.exists(check.file(name, ".pom"))) {
          check.artifact(name);
        }
      }
    }
    check.faults.forEach(System.err::println);
    System.exit(check.faults.isEmpty() ? 0 : 1);
  }

  private void bom(Path consumers) throws Exception {
    for (Node managed : all(pom("jfabric-bom"), "dependencyManagement/dependencies/dependency")) {
      String name = xpath.evaluate("artifactId", managed);
      inBom.add(name);
      require(isOurs(managed), "jfabric-bom", "manages " + name + ", which is not jfabric's");
      dependency("jfabric-bom", managed);
      require(
          OF_THE_APPLICATION.contains(name) || Files.isDirectory(consumers.resolve(name)),
          name,
          "has no consumer in " + consumers);
    }
    require(inBom.contains("jfabric"), "jfabric-bom", "does not manage jfabric");
  }

  private void artifact(String name) throws Exception {
    Node pom = pom(name);
    for (String element : REQUIRED) {
      require(!xpath.evaluate(element, pom).isBlank(), name, "has no " + element + " in its POM");
    }
    for (Node element : all(pom, FORBIDDEN)) {
      require(false, name, "has " + element.getNodeName() + " in its POM");
    }
    require(!pom.getTextContent().contains("${"), name, "has a property in its POM");
    for (Node dependency : all(pom, "dependencies/dependency")) {
      dependency(name, dependency);
    }
    if (xpath.evaluate("packaging", pom).equals("pom")) {
      return;
    }
    for (String suffix : List.of("-sources.jar", "-javadoc.jar")) {
      require(Files.exists(file(name, suffix)), name, "has no " + suffix);
    }
    if (inBom.contains(name) && !hasDescriptor(name)) {
      require(false, name, "is not a named module");
    } else if (!hasDescriptor(name)) {
      require(
          all(pom, "dependencies/dependency[not(scope = 'provided' or optional = 'true')]")
              .isEmpty(),
          name,
          "is neither a named module nor a shaded jar without dependencies");
    } else if (descriptor(name).exports().stream().anyMatch(export -> !export.isQualified())) {
      require(inBom.contains(name), name, "has an API, and is not in the BOM");
    }
  }

  private void dependency(String name, Node dependency) throws Exception {
    String other = xpath.evaluate("artifactId", dependency);
    String wanted = xpath.evaluate("version", dependency);
    require(!wanted.isBlank(), name, "gives no version of " + other);
    if (isOurs(dependency)) {
      String classifier = xpath.evaluate("classifier", dependency);
      Path jar = file(other, classifier.isEmpty() ? ".jar" : "-" + classifier + ".jar");
      require(
          wanted.equals(version) && Files.exists(jar),
          name,
          "names " + other + " " + wanted + " " + classifier + ", which is not published");
    }
  }

  private boolean isOurs(Node dependency) throws Exception {
    return xpath.evaluate("groupId", dependency).equals("io.jfabric");
  }

  private boolean hasDescriptor(String name) throws Exception {
    try (JarFile jar = new JarFile(file(name, ".jar").toFile())) {
      return jar.getEntry("module-info.class") != null;
    }
  }

  private ModuleDescriptor descriptor(String name) {
    return ModuleFinder.of(file(name, ".jar")).findAll().iterator().next().descriptor();
  }

  private Node pom(String name) throws Exception {
    return DocumentBuilderFactory.newInstance()
        .newDocumentBuilder()
        .parse(file(name, ".pom").toFile())
        .getDocumentElement();
  }

  private List<Node> all(Node from, String path) throws Exception {
    NodeList nodes = (NodeList) xpath.evaluate(path, from, XPathConstants.NODESET);
    return IntStream.range(0, nodes.getLength()).mapToObj(nodes::item).toList();
  }

  private Path file(String name, String suffix) {
    return group.resolve(name).resolve(version).resolve(name + "-" + version + suffix);
  }

  private void require(boolean holds, String name, String fault) {
    if (!holds) {
      faults.add(name + " " + fault);
    }
  }
}
