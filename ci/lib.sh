# shellcheck shell=bash
# What the test scripts share. Source it; it changes to the root of the checkout.

cd "$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")" || exit 1

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS" >&2; }

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Runs Maven with its tests under -Xcheck:jni. The JVM only prints what that finds, and a test may
# not notice that a JVM it started has crashed, so both are looked for afterwards.
checked_maven() {
  local logs=$PWD/target/jvm-logs status=0
  rm -rf "$logs"
  mkdir -p "$logs"
  local options="-Xcheck:jni -XX:+DisplayVMOutputToStderr '-XX:ErrorFile=$logs/hs_err_pid%p.log'"
  options+=" -XX:+UnlockDiagnosticVMOptions -XX:+LogVMOutput '-XX:LogFile=$logs/jvm-%p.log'"
  mvn -B -ntp -Dtest.jvmArgs="$options" "$@" 2>&1 | tee "$logs/maven.log" || status=$?

  local crashes
  crashes=$(find . -name 'hs_err_pid*.log' \( -path './target/jvm-logs/*' -o -newermt "@$started" \))
  [[ -z $crashes ]] || fail "a JVM crashed: $crashes"
  if grep -rE '(WARNING|FATAL ERROR) in native method|WARNING: JNI|Warning: SIG[A-Z0-9]+ handler' "$logs"; then
    fail "-Xcheck:jni reported the lines above"
  fi
  ((status == 0)) || fail "mvn $*"
}

# Runs a command with only a loopback interface, and a /dev/shm of its own.
in_private_network() {
  local as_root=()
  if ((EUID != 0)); then as_root=(--map-root-user); fi
  # Java would take root's home for that of the mapped user.
  MAVEN_OPTS="-Duser.home=$HOME ${MAVEN_OPTS:-}" PATH=$PATH:/usr/sbin:/sbin \
    unshare "${as_root[@]}" --mount --net sh -ec \
    'mount -t sysfs sysfs /sys; mount -t tmpfs tmpfs /dev/shm; ip link set lo up; exec "$@"' sh "$@"
}

build_benchmarks() {
  ci/setup run
  step "Building"
  mvn -B -ntp -q -Dmaven.test.skip -pl java/benchmarks -am package >&2
}

# Becomes a program of java/benchmarks, in a network with loopback alone if possible: the stock
# tools listen on every interface.
exec_benchmark() {
  local target=java/benchmarks/target isolated=(unshare --net)
  # perf needs the real root, or a kernel.perf_event_paranoid of 0.
  if ((EUID != 0)); then isolated+=(--user --map-root-user); fi
  isolated+=(sh -c 'ip link set lo up && exec "$@"' sh)
  PATH=$PATH:/usr/sbin:/sbin
  if ! "${isolated[@]}" true 2>/dev/null; then isolated=(); fi
  exec "${isolated[@]}" "${JAVA_HOME:+$JAVA_HOME/bin/}java" --enable-native-access=ALL-UNNAMED \
    -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$target/classes:$(<"$target/classpath")" \
    "io.jfabric.benchmarks.$1" "${@:2}"
}

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# Makes a folder hold these conda-forge packages.
conda_install() {
  local prefix=$1 tool
  shift
  [[ -f $prefix/installed && $(<"$prefix/installed") == "$*" ]] && return
  tool=$(conda_tool) || fail "installing $* from conda-forge takes micromamba, mamba or conda"
  echo "Installing $* from conda-forge in $prefix" >&2
  rm -rf "$prefix"
  "$tool" create -q -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 || return
  echo "$*" >"$prefix/installed"
}

is_jdk25() { [[ -x $1/bin/java ]] && grep -qs '^JAVA_VERSION="25[."]' "$1/release"; }

installed_jdk25() {
  local home
  for home in /usr/lib/jvm/* ~/.sdkman/candidates/java/*; do
    if is_jdk25 "$home"; then
      echo "$home"
      return
    fi
  done
  return 1
}

# Prints the home of a JDK 25, which it installs if it has to and can. Else it prints nothing.
find_jdk25() {
  if [[ -n ${JAVA25_HOME:-} ]]; then
    is_jdk25 "$JAVA25_HOME" || fail "JAVA25_HOME ($JAVA25_HOME) is not a JDK 25"
    echo "$JAVA25_HOME"
  elif installed_jdk25; then
    return
  elif conda_tool >/dev/null && conda_install "$PWD/target/jdk25" openjdk=25; then
    echo "$PWD/target/jdk25/lib/jvm"
  elif apt-cache show openjdk-25-jdk-headless &>/dev/null; then
    # The JDK, since a JRE alone could become the default java beside an older javac.
    if ci/setup packages openjdk-25-jdk-headless; then installed_jdk25 || true; fi
  fi
}

# shellcheck disable=SC2034 # For the scripts that source this.
no_jdk25="No JDK 25 is installed, and neither conda-forge (through micromamba, mamba or conda) nor \
apt could supply one. Install one and set JAVA25_HOME to it."

started=$(date +%s)
