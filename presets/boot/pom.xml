<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jfabric</groupId>
    <artifactId>jfabric-bindings</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>jfabric-bindings-boot</artifactId>
  <name>jfabric-bindings-boot</name>
  <description>Loads native libraries into a JVM safely, and binds what needs neither libfabric nor UCX.</description>

  <dependencies>
    <!-- Only orders the build. The scope keeps it out of the published POM. -->
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-cpp-boot</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>exec-maven-plugin</artifactId>
        <executions>
          <execution>
            <id>boot</id>
            <phase>generate-sources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <classpathScope>compile</classpathScope>
              <arguments>
                <classpath/>
                <argument>io.jfabric.bindings.boot.BootPreset</argument>
                <argument>--cpp=boot</argument>
              </arguments>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>build-helper-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
