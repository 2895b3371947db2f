import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Runs its arguments as Flink SQL on an embedded cluster, with a checkpoint every second and no restarts. */
public class FlinkJob {
  public static void main(String[] statements) throws Exception {
    Configuration config = new Configuration();
    config.setString("execution.checkpointing.interval", "1s");
    config.setString("restart-strategy.type", "none");
    config.setString("parallelism.default", "1");
    for (String key : new String[] {"jobmanager.bind-host", "taskmanager.bind-host", "rest.bind-address", "rest.address"}) {
      config.setString(key, "127.0.0.1");
    }
    TableEnvironment tables = TableEnvironment.create(config);
    for (String statement : statements) {
      tables.executeSql(statement).await();
    }
    System.exit(0);
  }
}
