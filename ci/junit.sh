# shellcheck shell=bash
# Runs a module's tests without Maven: in the guest, where that is too slow, or under a sanitizer or
# a fuzzer. Source it after ci/lib.sh.

# stage_tests MODULE FOLDER: builds the module, and copies its tests' class path into FOLDER as
# jars. The guest reads those much faster than folders, and a later build cannot disturb them.
stage_tests() {
  local module=$1 jars=$2 entry entries name index=100 version
  mvn -B -q -pl "$module" -am -DskipTests package dependency:build-classpath \
    -Dmdep.outputFile=target/test.classpath
  IFS=: read -r -a entries <<<"$PWD/$module/target/test-classes:$(<"$module/target/test.classpath")"
  rm -rf "$jars"
  mkdir -p "$jars"
  for entry in "${entries[@]}"; do
    # The folders keep the order, and the jars keep the names by which tests know them.
    mkdir "$jars/$((++index))"
    if [[ -d $entry ]]; then
      name=${entry#"$PWD/"}
      "${JAVA_HOME:+$JAVA_HOME/bin/}jar" -J-XX:TieredStopAtLevel=1 -c0Mf \
        "$jars/$index/${name//\//-}.jar" -C "$entry" .
    elif [[ $entry == *.jar ]]; then
      cp "$entry" "$jars/$index/"
      [[ ! $entry =~ /junit-platform-engine-([^/]+)\.jar$ ]] || version=${BASH_REMATCH[1]}
    fi
  done
  mvn -B -q -N dependency:copy -DoutputDirectory="$jars" \
    -Dartifact="org.junit.platform:junit-platform-console-standalone:$version"
}

is_staged() { compgen -G "$1/junit-platform-console-*" >/dev/null; }

# junit FOLDER JVM_OPTION... -- CONSOLE_OPTION...
junit() {
  local class_path=("$1"/*/*.jar "$1"/*.jar) options=()
  shift
  while [[ $1 != -- ]]; do
    options+=("$1")
    shift
  done
  shift
  "${JAVA_HOME:+$JAVA_HOME/bin/}java" -ea --enable-native-access=ALL-UNNAMED "${options[@]}" \
    -cp "$(IFS=: && echo "${class_path[*]}")" org.junit.platform.console.ConsoleLauncher execute \
    --include-engine=junit-jupiter --disable-banner --disable-ansi-colors "$@"
}

# Under emulation the optimizing compiler costs more than it saves.
# shellcheck disable=SC2034 # For the scripts that source this.
emulated_jvm=(-XX:TieredStopAtLevel=1 -XX:+UseSerialGC)
