<?xml version="1.0" encoding="UTF-8"?>
<!-- Names the released jars of a ZooKeeper server. Nothing is compiled. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shunt.peers</groupId>
  <artifactId>zookeeper</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>org.apache.zookeeper</groupId>
      <artifactId>zookeeper</artifactId>
      <version>${release}</version>
    </dependency>
    <!-- The server needs these two, which its pom leaves to the installation. -->
    <dependency>
      <groupId>io.dropwizard.metrics</groupId>
      <artifactId>metrics-core</artifactId>
      <version>4.2.38</version>
    </dependency>
    <dependency>
      <groupId>org.xerial.snappy</groupId>
      <artifactId>snappy-java</artifactId>
      <version>1.1.10.8</version>
    </dependency>
  </dependencies>
</project>
