package differential;

import java.util.List;

/** A command line of sinter's, without the table, and the proof that it did its work. */
record Command(List<String> arguments, String branch, Proof proof) {
  interface Proof {
    void require(Frozen before, Frozen after);
  }
}
