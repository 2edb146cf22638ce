<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of an unmodified Spark. It has no parent, whose versions would replace Spark's own. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>io.jfabric</groupId>
  <artifactId>spark-home</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${scala}</artifactId>
      <version>${spark}</version>
    </dependency>
  </dependencies>

  <profiles>
    <!-- Spark's own tests, the TPC-H queries among them, and a generator for their tables. -->
    <profile>
      <id>suite</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.spark</groupId>
          <artifactId>spark-core_${scala}</artifactId>
          <version>${spark}</version>
          <classifier>tests</classifier>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.apache.spark</groupId>
          <artifactId>spark-sql_${scala}</artifactId>
          <version>${spark}</version>
          <classifier>tests</classifier>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>org.scalatest</groupId>
          <artifactId>scalatest_${scala}</artifactId>
          <version>3.2.19</version>
          <scope>test</scope>
        </dependency>
        <dependency>
          <groupId>io.trino.tpch</groupId>
          <artifactId>tpch</artifactId>
          <version>1.2</version>
          <scope>test</scope>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
