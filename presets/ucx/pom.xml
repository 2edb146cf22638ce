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

  <artifactId>jfabric-bindings-ucx</artifactId>
  <name>jfabric-bindings-ucx</name>
  <description>The whole UCP API of UCX.</description>

  <dependencies>
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-bindings-boot</artifactId>
    </dependency>
    <!-- Only orders the build. The scope keeps it out of the published POM. -->
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-cpp-ucx</artifactId>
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
            <id>api</id>
            <phase>generate-sources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <classpathScope>compile</classpathScope>
              <arguments>
                <classpath/>
                <argument>io.jfabric.bindings.ucx.UcpPreset</argument>
                <argument>--home=${ucx.home}</argument>
                <argument>--headers=ucp</argument>
                <argument>--headers=ucs</argument>
                <argument>-lucp</argument>
                <argument>-lucs</argument>
              </arguments>
            </configuration>
          </execution>
          <execution>
            <id>datapath</id>
            <phase>generate-sources</phase>
            <goals>
              <goal>exec</goal>
            </goals>
            <configuration>
              <classpathScope>compile</classpathScope>
              <arguments>
                <classpath/>
                <argument>io.jfabric.bindings.ucx.datapath.UcxDatapathPreset</argument>
                <argument>--cpp=ucx</argument>
                <argument>--home=${ucx.home}</argument>
                <argument>--headers=ucp</argument>
                <argument>--headers=ucs</argument>
                <argument>-lucp</argument>
                <argument>-luct</argument>
                <argument>-lucs</argument>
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
