import com.amazonaws.auth.AWSStaticCredentialsProvider;
import com.amazonaws.auth.BasicAWSCredentials;
import com.amazonaws.client.builder.AwsClientBuilder.EndpointConfiguration;
import com.amazonaws.services.s3.AmazonS3;
import com.amazonaws.services.s3.AmazonS3ClientBuilder;
import com.amazonaws.services.s3.iterable.S3Objects;
import com.amazonaws.services.s3.model.S3ObjectSummary;

/** Prints every key under a prefix. It takes the endpoint, the two keys and the prefix. */
public class ReadParts {
  public static void main(String[] args) throws Exception {
    AmazonS3 s3 =
        AmazonS3ClientBuilder.standard()
            .withEndpointConfiguration(new EndpointConfiguration(args[0], "us-east-1"))
            .withCredentials(new AWSStaticCredentialsProvider(new BasicAWSCredentials(args[1], args[2])))
            .withPathStyleAccessEnabled(true)
            .build();
    for (S3ObjectSummary part : S3Objects.withPrefix(s3, "bergfs", args[3]).withBatchSize(2)) {
      s3.getObject("bergfs", part.getKey()).getObjectContent().transferTo(System.out);
    }
    System.out.flush();
  }
}
