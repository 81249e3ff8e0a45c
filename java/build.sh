#!/usr/bin/env bash
# Builds the jars, in java/*/target, from a CMake build that has -DNDOPS_JNI=ON.
set -euo pipefail

usage() {
  cat <<USAGE
usage: java/build.sh BUILD_DIR [--tests] [--lint] [--install]

  --tests    also runs the JUnit tests, and the examples against the jar
  --lint     also checks the formatting (needs Java 17) and compiles the benchmarks
  --install  also puts the jars in the local Maven repository, then builds and runs the examples
             from there, outside the checkout
USAGE
  exit 2
}

[[ -f ${1:-}/CMakeCache.txt ]] || usage
build=$(realpath "$1")
shift
tests=false lint=false install=false
for flag; do
  case $flag in
    --tests) tests=true ;;
    --lint) lint=true ;;
    --install) install=true ;;
    *) usage ;;
  esac
done

cd "$(dirname "$0")"
jar=$PWD/ndops/target/ndops.jar
example=$PWD/../examples/java
# Maven ends before the optimising compiler has paid for itself.
export MAVEN_OPTS="-XX:TieredStopAtLevel=1 -Djansi.noreset=true ${MAVEN_OPTS:-}"
maven=(mvn --batch-mode --no-transfer-progress)

targets=(ndops_jar_contents)
arguments=(-Dndops.build="$build")
if $tests; then
  targets+=(ndops_jni_test_plugin ndops_cli firing_counts)
else
  arguments+=(--quiet -Dmaven.test.skip)
fi
if $lint; then
  targets+=(ndops_jni_baseline)
  arguments+=(-Pbenchmarks spotless:check)
fi
if $install; then arguments+=(install); else arguments+=(package); fi

cmake --build "$build" --target "${targets[@]}"
rm -rf ./*/target/surefire-reports
"${maven[@]}" "${arguments[@]}"
bytes=$(stat --format=%s "$jar")
echo "Built $jar ($bytes bytes)"
$tests || $install || exit 0

# The warnings of -Xcheck:jni fail no test by themselves.
if $tests && grep --recursive --extended-regexp 'WARNING in native method|WARNING: JNI' ./*/target/surefire-reports; then
  exit 1
fi

if ((bytes > 5000000)); then
  echo "ndops.jar must be at most 5 MB" >&2
  exit 1
fi

outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
cp -r "$example"/{pom.xml,src} "$outside"
cd "$outside"
model=$example/../fashion/pruned_mlp.safetensors
{
  java -Xcheck:jni -cp "$jar" src/main/java/Sparsity.java
  java -Xcheck:jni -cp "$jar" src/main/java/ModelReport.java "$model"
  java -Xcheck:jni -cp "$jar" src/main/java/PruneModel.java "$model" pruned.safetensors
} | diff "$example/expected.txt" -
echo "The examples run against the jar"

if $install; then
  "${maven[@]}" --quiet compile dependency:build-classpath -Dmdep.outputFile=classpath
  cmp "$jar" "$(<classpath)"
  {
    java -cp "target/classes:$(<classpath)" Sparsity
    java -cp "target/classes:$(<classpath)" ModelReport "$model"
    java -cp "target/classes:$(<classpath)" PruneModel "$model" pruned.safetensors
  } | diff "$example/expected.txt" -
  echo "The examples run from the local Maven repository"
fi
