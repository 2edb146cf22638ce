<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.jfabric</groupId>
    <artifactId>jfabric-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>jfabric-host</artifactId>
  <name>jfabric-host</name>
  <description>Native memory, waiting, and what both backends share.</description>

  <dependencies>
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-bindings-boot</artifactId>
    </dependency>
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-bindings-boot</artifactId>
      <version>${project.version}</version>
      <classifier>${native.platform}</classifier>
      <scope>runtime</scope>
    </dependency>
  </dependencies>
</project>
