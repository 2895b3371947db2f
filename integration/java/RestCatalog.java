import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.HTTPRequest;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.iceberg.rest.RESTResponse;
import org.apache.iceberg.rest.requests.RemoteSignRequest;
import org.apache.iceberg.rest.requests.RemoteSignRequestParser;
import org.apache.iceberg.rest.responses.ErrorResponse;
import org.apache.iceberg.rest.responses.ImmutableRemoteSignResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;
import org.apache.iceberg.rest.responses.RemoteSignResponseParser;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Server;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;

/**
 * Serves Iceberg's own REST test fixture on loopback. Arguments: the port, then the backing
 * catalog's properties as KEY=VALUE. Those under "s3." are vended with each table. With
 * sign=true the keys are kept back, and the server signs requests to S3 instead.
 */
public class RestCatalog {
  public static void main(String[] args) throws Exception {
    Map<String, String> properties = new HashMap<>();
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      properties.put(pair[0], pair[1]);
    }
    Map<String, String> vended = new HashMap<>(properties);
    vended.keySet().removeIf(key -> !key.startsWith("s3."));
    ServletContextHandler context = new ServletContextHandler();
    if (properties.containsKey("sign")) {
      AwsBasicCredentials keys =
          AwsBasicCredentials.create(
              vended.remove("s3.access-key-id"), vended.remove("s3.secret-access-key"));
      vended.put("s3.remote-signing-enabled", "true");
      vended.put("signer.endpoint", "v1/sign");
      context.addServlet(new ServletHolder(new Signer(keys)), "/v1/sign");
    }

    JdbcCatalog catalog = new JdbcCatalog();
    catalog.initialize("fixture", properties);
    RESTCatalogAdapter adapter =
        new RESTCatalogAdapter(catalog) {
          @Override
          protected <T extends RESTResponse> T execute(
              HTTPRequest request,
              Class<T> type,
              Consumer<ErrorResponse> errors,
              Consumer<Map<String, String>> headers) {
            T response = super.execute(request, type, errors, headers);
            if (response instanceof LoadTableResponse table) {
              table.config().putAll(vended);
            }
            return response;
          }
        };

    context.addServlet(new ServletHolder(new RESTCatalogServlet(adapter)), "/*");
    Server server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    server.setHandler(context);
    server.start();
    server.join();
  }

  /** Reads requests with Iceberg's parser, and signs them with the AWS SDK. */
  static class Signer extends HttpServlet {
    private final AwsBasicCredentials keys;

    Signer(AwsBasicCredentials keys) {
      this.keys = keys;
    }

    @Override
    protected void doPost(HttpServletRequest in, HttpServletResponse out) throws IOException {
      RemoteSignRequest asked =
          RemoteSignRequestParser.fromJson(new String(in.getInputStream().readAllBytes(), UTF_8));
      SdkHttpRequest request =
          SdkHttpRequest.builder()
              .method(SdkHttpMethod.fromValue(asked.method()))
              .uri(asked.uri())
              .headers(asked.headers())
              .build();
      if (request.rawQueryParameters().containsKey("delete") && asked.body() == null) {
        out.sendError(HttpServletResponse.SC_BAD_REQUEST, "a batch deletion must show its keys");
        return;
      }
      SdkHttpRequest signed =
          AwsV4HttpSigner.create()
              .sign(
                  r ->
                      r.identity(keys)
                          .request(request)
                          .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "s3")
                          .putProperty(AwsV4HttpSigner.REGION_NAME, asked.region())
                          .putProperty(AwsV4HttpSigner.DOUBLE_URL_ENCODE, false)
                          .putProperty(AwsV4HttpSigner.NORMALIZE_PATH, false)
                          .putProperty(AwsV4HttpSigner.PAYLOAD_SIGNING_ENABLED, false))
              .request();
      String answer =
          RemoteSignResponseParser.toJson(
              ImmutableRemoteSignResponse.builder()
                  .uri(signed.getUri())
                  .headers(signed.headers())
                  .build());
      out.setContentType("application/json");
      out.setHeader("Cache-Control", asked.method().equals("GET") ? "private" : "no-cache");
      out.getOutputStream().write(answer.getBytes(UTF_8));
    }
  }
}
