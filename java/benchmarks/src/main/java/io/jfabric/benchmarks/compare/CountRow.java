package io.jfabric.benchmarks.compare;

import java.io.IOException;
import java.util.List;
import java.util.Map;

/**
 * A figure that does not depend on the machine's speed, so that one run of its program is enough.
 *
 * @param figure an expression whose group finds the figure in the program's output
 */
record CountRow(
    String name, String unit, Class<?> main, List<String> arguments, String figure, Target target)
    implements Row {
  @Override
  public List<Finding> run(Lab lab) throws IOException {
    Series count = new Series("jfabric");
    try (Program program = lab.java(Lab.BOTH, Map.of(), main.getName(), arguments)) {
      count.add(Double.parseDouble(program.await(figure).group(1)));
    }
    return List.of(new Finding(name, unit, count, null, target));
  }

  @Override
  public boolean isKey() {
    return KeyTargets.ALL.contains(target);
  }
}
