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

  <artifactId>jfabric-metrics</artifactId>
  <name>jfabric-metrics</name>
  <description>A fabric's counters as Micrometer meters.</description>

  <dependencies>
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.micrometer</groupId>
      <artifactId>micrometer-core</artifactId>
    </dependency>
    <dependency>
      <groupId>io.jfabric</groupId>
      <artifactId>jfabric</artifactId>
      <scope>test</scope>
    </dependency>
  </dependencies>
</project>
