# shellcheck shell=bash
# Unmodified Spark, with the plugin's jar and its tests, under target/spark. Source it after ci/lib.sh.

spark=$PWD/target/spark
newest_spark=4.3.0

scala_of() { if [[ $1 == 3.* ]]; then echo 2.12; else echo 2.13; fi; }

# spark_jars VERSION FOLDER MAVEN_OPTION...
spark_jars() {
  [[ ! -d $2 ]] || return 0
  mvn -B -ntp -q -f ci/spark/pom.xml dependency:copy-dependencies -Dspark="$1" \
    -Dscala="$(scala_of "$1")" -DoutputDirectory="$2.part" "${@:3}"
  mv "$2.part" "$2"
}

get_spark() { spark_jars "$1" "$spark/$1/jars"; }

build_plugin() {
  ci/setup run
  get_spark "$newest_spark"
  spark_jars "$newest_spark" "$spark/suite" -Psuite -DexcludeScope=runtime
  if compgen -G "$spark/suite/spark-sql*" >/dev/null; then mv "$spark"/suite/spark-sql* "$spark/queries.jar"; fi
  rm -rf "$spark"/{junit,classes}
  mvn -B -ntp -q -Dmaven.test.skip -pl java/spark -am package
  mvn -B -ntp -q -N dependency:copy-dependencies -DoutputDirectory="$spark/junit" \
    -DincludeArtifactIds=assertj-core,junit-platform-engine
  local engine=("$spark"/junit/junit-platform-engine-*.jar) version
  version=$(basename "${engine[0]##*-}" .jar)
  rm "${engine[0]}"
  mvn -B -ntp -q -N dependency:copy -DoutputDirectory="$spark/junit" \
    -Dartifact="org.junit.platform:junit-platform-console-standalone:$version"
  cp java/spark/target/jfabric-spark-*[0-9T].jar "$spark/jfabric-spark.jar"
  if "${JAVA_HOME:+$JAVA_HOME/bin/}jar" -tf "$spark/jfabric-spark.jar" | grep '\.class$' | grep -vE '^(io/jfabric|org/bytedeco)/'; then
    fail "the plugin's jar has those classes, which could replace Spark's"
  fi
  find java/spark/src/test/java -name '*.java' -print0 |
    xargs -0 "${JAVA_HOME:+$JAVA_HOME/bin/}javac" -J-XX:TieredStopAtLevel=1 -proc:none -nowarn --release 17 \
      -d "$spark/classes" -cp "$spark/jfabric-spark.jar:$spark/junit/*:$spark/$newest_spark/jars/*:$spark/suite/*"
  cp java/spark/src/test/resources/* "$spark/classes"
  "${JAVA_HOME:+$JAVA_HOME/bin/}jar" -J-XX:TieredStopAtLevel=1 -c0f "$spark/tests.jar" -C "$spark/classes" .
}

# driver VERSION JAVA_ARGUMENT...: a JVM that can start a cluster. MORE adds to its class path.
driver() {
  SPARK_HOME=$spark/cluster SPARK_LOCAL_IP=${SPARK_LOCAL_IP:-127.0.0.1} SPARK_SCALA_VERSION=$(scala_of "$1") \
    "${JAVA_HOME:+$JAVA_HOME/bin/}java" -ea "@$spark/classes/spark.options" \
    -cp "$spark/tests.jar:$spark/jfabric-spark.jar:$spark/junit/*:$spark/$1/jars/*${MORE:+:$MORE}" "${@:2}"
}
