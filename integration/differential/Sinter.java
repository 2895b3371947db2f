package differential;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.iceberg.shaded.com.fasterxml.jackson.databind.JsonNode;
import org.apache.iceberg.util.JsonUtil;

/** Runs the real command, and has Java judge what it did. */
record Sinter(Path binary) {
  private static final int TIMEOUT_SECONDS = 120;
  private static final String LOG = "stderr.json";

  /** The reasons for which a command may do nothing. */
  private static final List<String> IDLE =
      List.of(
          "nothing to merge",
          "nothing to rewrite",
          "no snapshot has expired",
          "there are no equality deletes",
          "a conversion commits an overwrite",
          "a rewrite would save fewer",
          "was promoted and then dropped",
          "are up to date",
          "no snapshot holds a deleted row",
          "nothing more can be erased",
          "clean-up is off");

  /** The reasons for which a file may be left as it is. Any other fails the seed. */
  private static final List<String> LEFT =
      List.of(
          "has none of its current fields in this file",
          "was promoted and then dropped",
          "may reach a skipped file");

  interface Choice {
    Command draw(Run run, Dice dice) throws Exception;
  }

  Step step(String name, Choice choice) {
    return new Step(name, true, (run, dice) -> take(run, choice.draw(run, dice), dice));
  }

  private void take(Run run, Command command, Dice dice) throws Exception {
    run.note("sinter %s", String.join(" ", command.arguments()));
    Frozen before = run.lake.freeze();
    JsonNode result = execute(run.lake, command.arguments());
    countPaths(run.lake.folder.resolve(LOG), run.totals);
    Frozen after = run.lake.freeze();

    new RowCheck(run, before, after, dice).require(command);
    new MetadataCheck(before, after, command).require();
    Statistics.requireNewPartitionFiles(before, after, command, run.totals);
    new FileCheck(before, after, run.totals).require();
    boolean left = false;
    for (JsonNode task : tasksOf(result)) {
      left |= leftFiles(task, command.excuses(), run.totals);
      count(task, run.totals);
    }
    if (!left) {
      command.proof().require(before, after);
    }
    run.table = run.lake.load();
  }

  /** A pass has a result for each task, and a change of policy has none. */
  private static Iterable<JsonNode> tasksOf(JsonNode result) {
    return result.has("task") ? List.of(result) : result.path("tables");
  }

  private JsonNode execute(Lake lake, List<String> arguments)
      throws IOException, InterruptedException {
    List<String> line = new ArrayList<>();
    line.add(binary.toString());
    line.add("--verbose");
    line.addAll(arguments);
    line.add(Lake.TABLE);
    Path out = lake.folder.resolve("stdout.json");
    Path err = lake.folder.resolve(LOG);
    ProcessBuilder builder =
        new ProcessBuilder(line).redirectOutput(out.toFile()).redirectError(err.toFile());
    builder.environment().clear();
    builder.environment().putAll(environment(lake));

    Process process = builder.start();
    if (!process.waitFor(TIMEOUT_SECONDS, TimeUnit.SECONDS)) {
      process.destroyForcibly().waitFor();
      throw new Mismatch("sinter had not ended after " + TIMEOUT_SECONDS + " s; see " + err);
    }
    if (process.exitValue() != 0) {
      List<String> said = Files.readAllLines(err);
      String last = said.isEmpty() ? Files.readString(out) : said.get(said.size() - 1);
      throw new Mismatch("sinter exited with " + process.exitValue() + ": " + last);
    }
    return JsonUtil.mapper().readTree(out.toFile());
  }

  /** Nothing of the user's settings or accounts reaches the command. */
  private static Map<String, String> environment(Lake lake) {
    return Map.of(
        "HOME", lake.folder.toString(),
        "TMPDIR", lake.folder.toString(),
        "SINTER_CATALOG", "sqlite:///" + lake.database(),
        "SINTER_STATE", lake.folder.resolve("state.db").toString(),
        "SINTER_JSON", "true",
        "AWS_EC2_METADATA_DISABLED", "true",
        "AWS_ACCESS_KEY_ID", "dummyaccess",
        "AWS_SECRET_ACCESS_KEY", "dummysecret",
        "AWS_REGION", "us-east-1");
  }

  /** Whether files were left alone. Fails if they were, or the task was, for an unlisted reason. */
  private static boolean leftFiles(JsonNode result, List<String> excuses, Totals totals) {
    List<String> allowed = new ArrayList<>(LEFT);
    allowed.addAll(excuses);
    List<String> notes = new ArrayList<>();
    result.path("notes").forEach(note -> notes.add(note.asText()));
    result.path("skipped_files").fieldNames().forEachRemaining(notes::add);
    if (notes.removeIf(note -> note.matches("removed \\d+ unused .*"))) {
      totals.add("expiries that removed schemas or specs", 1);
    }
    notes.forEach(note -> totals.add("work left: " + listed(allowed, note), 1));

    if (!result.path("status").asText().equals("succeeded")) {
      totals.add("idle commands: " + listed(IDLE, result.path("reason").asText()), 1);
    }
    return !notes.isEmpty();
  }

  private static String listed(List<String> allowed, String reason) {
    return allowed.stream()
        .filter(reason::contains)
        .findFirst()
        .orElseThrow(() -> new Mismatch("sinter left work undone: " + reason));
  }

  /** Only the log says which paths the rows took through the engine. */
  private static void countPaths(Path log, Totals totals) throws IOException {
    for (String line : Files.readAllLines(log)) {
      if (line.contains("\"chunk merged\"")) {
        JsonNode chunk = JsonUtil.mapper().readTree(line);
        totals.add("rows spliced", chunk.required("spliced_rows").asLong());
        totals.add("rows streamed through a sort", chunk.required("streamed_rows").asLong());
        totals.add("pages copied", chunk.required("copied_pages").asLong());
      }
    }
  }

  private static void count(JsonNode result, Totals totals) {
    if (result.path("task").asText().startsWith("compact")) {
      totals.add("data files merged", result.at("/before/files").asLong());
      totals.add("delete files removed", result.at("/delete_files/removed").asLong());
    }
    if (result.path("task").asText().equals("convert")) {
      totals.add("delete files converted or merged", result.at("/delete_files/removed").asLong());
    }
    totals.add("snapshots expired", result.path("expired_snapshots").asLong());
  }
}
