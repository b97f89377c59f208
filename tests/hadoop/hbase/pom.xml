<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>hil</groupId>
  <artifactId>hbase-harness</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-thrift</artifactId>
      <version>2.6.1</version>
    </dependency>
  </dependencies>
</project>
