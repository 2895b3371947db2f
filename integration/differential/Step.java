package differential;

/** One thing that Java or sinter does to the table, and the check of what came of it. */
record Step(String name, boolean bySinter, Action action) {
  interface Action {
    void take(Run run, Dice dice) throws Exception;
  }

  static Step java(String name, Action action) {
    return new Step(name, false, action);
  }
}
