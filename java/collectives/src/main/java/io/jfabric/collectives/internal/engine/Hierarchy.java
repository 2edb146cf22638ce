package io.jfabric.collectives.internal.engine;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * A group's ranks by rack and host, and the trees over them. Racks, the hosts of a rack and the
 * ranks of a host each form a binary tree whose edges span powers of two. So a rank sends at most
 * two copies on each level, and meets a logarithmic number of others, whoever the roots are.
 *
 * <p>Collectives without a root work between teams, of which only the leaders talk to each other. A
 * team is the ranks of a host, or each rank alone if all share one.
 */
final class Hierarchy {
  static final int NOBODY = -1;

  private final int me;

  /** The ranks of each host, and the hosts of each rack. */
  private final int[][] hosts;

  private final int[][] racks;
  private final int[] hostOf;
  private final int[] rackOfHost;

  private final int[][] teams;
  private final int team;
  private final Tree teamTree;

  /** One rank's neighbours; the farthest children come first. */
  record Tree(int parent, List<Integer> children) {}

  Hierarchy(int me, int size, IntToLongFunction host, IntFunction<String> rack) {
    this.me = me;
    hostOf = new int[size];
    hosts = partition(hostOf, host::applyAsLong);
    rackOfHost = new int[hosts.length];
    racks = partition(rackOfHost, index -> rack.apply(hosts[index][0]));
    // The racks take turns, so that the far rounds, which carry most, tend to stay within a rack.
    teams =
        isOneHost()
            ? IntStream.range(0, size).mapToObj(rank -> new int[] {rank}).toArray(int[][]::new)
            : IntStream.range(0, hosts.length)
                .boxed()
                .sorted(
                    Comparator.<Integer>comparingInt(
                            each -> Arrays.binarySearch(racks[rackOfHost[each]], each))
                        .thenComparingInt(each -> rackOfHost[each]))
                .map(each -> hosts[each])
                .toArray(int[][]::new);
    team = isOneHost() ? me : Arrays.asList(teams).indexOf(hosts[hostOf[me]]);
    int[] members = teams[team];
    List<Integer> children = new ArrayList<>();
    int mine = Arrays.binarySearch(members, me);
    int parent = level(members.length, mine, 0, index -> members[index], children);
    teamTree = new Tree(parent, List.copyOf(children));
  }

  int teams() {
    return teams.length;
  }

  /** This rank's. */
  int team() {
    return team;
  }

  int[] members(int ofTeam) {
    return teams[ofTeam];
  }

  int leader(int ofTeam) {
    return teams[ofTeam][0];
  }

  /** This rank's neighbours in its team, whose leader is the root. */
  Tree teamTree() {
    return teamTree;
  }

  /** The rank through which a broadcast enters another's host. */
  int leaderOf(int rank, int root) {
    return hostLeader(hostOf[rank], root);
  }

  boolean isOneHost() {
    return hosts.length == 1;
  }

  int firstOnHostOf(int rank) {
    return hosts[hostOf[rank]][0];
  }

  Tree tree(int root, boolean withinHosts) {
    int host = hostOf[me];
    int rack = rackOfHost[host];
    int rootRack = rackOfHost[hostOf[root]];
    List<Integer> children = new ArrayList<>();
    int parent = NOBODY;
    if (me == rackLeader(rack, root)) {
      parent = level(racks.length, rack, rootRack, other -> rackLeader(other, root), children);
    }
    if (me == hostLeader(host, root)) {
      int[] peers = racks[rack];
      int top = rack == rootRack ? Arrays.binarySearch(peers, hostOf[root]) : 0;
      int mine = Arrays.binarySearch(peers, host);
      int above = level(peers.length, mine, top, index -> hostLeader(peers[index], root), children);
      parent = Math.max(parent, above);
    }
    if (withinHosts) {
      int[] ranks = hosts[host];
      int top = Arrays.binarySearch(ranks, hostLeader(host, root));
      int mine = Arrays.binarySearch(ranks, me);
      parent = Math.max(parent, level(ranks.length, mine, top, index -> ranks[index], children));
    }
    return new Tree(parent, List.copyOf(children));
  }

  private int hostLeader(int host, int root) {
    return host == hostOf[root] ? root : hosts[host][0];
  }

  private int rackLeader(int rack, int root) {
    return rack == rackOfHost[hostOf[root]] ? root : hosts[racks[rack][0]][0];
  }

  /** Adds the children of one of so many members, and returns its parent. */
  private static int level(
      int count, int mine, int top, IntFunction<Integer> rankOf, List<Integer> children) {
    int target = Math.floorMod(mine - top, count);
    int parent = NOBODY;
    int node = 0;
    int span = count;
    while (node != target) {
      int far = Integer.highestOneBit(span - 1);
      parent = rankOf.apply((top + node) % count);
      boolean beyond = target >= node + far;
      span = beyond ? span - far : far - 1;
      node += beyond ? far : 1;
    }
    int far = Integer.highestOneBit(span - 1);
    if (far > 0) {
      children.add(rankOf.apply((top + node + far) % count));
    }
    if (far > 1) {
      children.add(rankOf.apply((top + node + 1) % count));
    }
    return parent;
  }

  /** Groups indices by key, in the order of their first members, and notes each one's group. */
  private static int[][] partition(int[] groupOf, IntFunction<Object> key) {
    Map<Object, List<Integer>> groups = new LinkedHashMap<>();
    for (int index = 0; index < groupOf.length; index++) {
      groups.computeIfAbsent(key.apply(index), unused -> new ArrayList<>()).add(index);
    }
    int[][] members =
        groups.values().stream()
            .map(group -> group.stream().mapToInt(Integer::intValue).toArray())
            .toArray(int[][]::new);
    for (int group = 0; group < members.length; group++) {
      for (int member : members[group]) {
        groupOf[member] = group;
      }
    }
    return members;
  }
}
