<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jfabric</groupId>
    <artifactId>jfabric-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>jfabric-bindings</artifactId>
  <packaging>pom</packaging>
  <description>Bindings that JavaCPP generates from C headers.</description>

  <properties>
    <skipTests>false</skipTests>
    <!-- Nearly all the code is generated, and its comments are Doxygen. -->
    <lint.javac>-Xlint:none</lint.javac>
    <lint.javadoc>none</lint.javadoc>
  </properties>

  <dependencies>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
    </dependency>
  </dependencies>

  <modules>
    <module>boot</module>
    <module>libfabric</module>
    <module>ucx</module>
  </modules>

  <build>
    <resources>
      <resource>
        <directory>${project.build.directory}/native</directory>
        <includes>
          <include>**/*.so</include>
        </includes>
      </resource>
    </resources>
    <plugins>
      <!-- The published POMs have no parent, so this one is not published. -->
      <plugin>
        <artifactId>maven-install-plugin</artifactId>
        <inherited>false</inherited>
        <configuration>
          <skip>true</skip>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-deploy-plugin</artifactId>
        <inherited>false</inherited>
        <configuration>
          <skip>true</skip>
        </configuration>
      </plugin>
    </plugins>
    <pluginManagement>
      <plugins>
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>exec-maven-plugin</artifactId>
          <executions>
            <execution>
              <id>describe-natives</id>
              <phase>prepare-package</phase>
              <goals>
                <goal>exec</goal>
              </goals>
              <configuration>
                <executable>${project.basedir}/../describe-natives</executable>
                <classpathScope>compile</classpathScope>
                <arguments>
                  <argument>${project.artifactId}</argument>
                  <argument>${native.platform}</argument>
                  <classpath/>
                </arguments>
              </configuration>
            </execution>
          </executions>
          <configuration>
            <executable>${project.basedir}/../generate</executable>
            <environmentVariables>
              <JAVA_HOME>${java.home}</JAVA_HOME>
            </environmentVariables>
          </configuration>
        </plugin>
        <plugin>
          <groupId>org.codehaus.mojo</groupId>
          <artifactId>build-helper-maven-plugin</artifactId>
          <executions>
            <execution>
              <goals>
                <goal>add-source</goal>
              </goals>
              <configuration>
                <sources>
                  <source>${project.build.directory}/generated-sources/javacpp</source>
                </sources>
              </configuration>
            </execution>
          </executions>
        </plugin>
        <plugin>
          <artifactId>maven-compiler-plugin</artifactId>
          <configuration>
            <compilerArgs combine.children="append">
              <arg>-Xlint:-dep-ann</arg>
            </compilerArgs>
          </configuration>
        </plugin>
        <plugin>
          <artifactId>maven-javadoc-plugin</artifactId>
          <configuration>
            <additionalOptions>-Xmaxwarns 1</additionalOptions>
          </configuration>
        </plugin>
        <!-- target/classes holds the libraries too, so that the reactor runs without packaging. -->
        <plugin>
          <artifactId>maven-jar-plugin</artifactId>
          <executions>
            <execution>
              <id>default-jar</id>
              <configuration>
                <excludes>
                  <exclude>**/linux-*/**</exclude>
                </excludes>
              </configuration>
            </execution>
            <execution>
              <id>natives</id>
              <goals>
                <goal>jar</goal>
              </goals>
              <configuration>
                <classifier>${native.platform}</classifier>
                <classesDirectory>${project.build.directory}/native</classesDirectory>
              </configuration>
            </execution>
          </executions>
        </plugin>
      </plugins>
    </pluginManagement>
  </build>
</project>
