AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: sinter - automatic maintenance for Apache Iceberg tables

Parameters:
  WarehouseBuckets:
    Type: CommaDelimitedList
    AllowedPattern: ^[a-z0-9][a-z0-9.-]+$
    ConstraintDescription: must be names of buckets, without s3://, separated by commas
    Description: The existing buckets that hold the tables, separated by commas.
  Catalog:
    Type: String
    Default: glue
    AllowedPattern: ^(glue|(https?|postgresql|thrift)://[^@]+)$
    ConstraintDescription: must be glue, or a URL without a password; put one with a password in the secret, as uri
    Description: glue, the URL of a REST catalog, thrift://HOST:PORT, or postgresql://HOST/DATABASE.
  CatalogName:
    Type: String
    Default: default
    Description: The name that a SQL catalog holds its tables under.
  CatalogProperties:
    Type: String
    Default: ""
    Description: Iceberg properties that are not secret, as KEY=VALUE, separated by commas.
  CatalogSecretArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    Description: A secret in Secrets Manager that is a JSON object of further properties, such as credential.
  Include:
    Type: String
    Default: ""
    Description: The databases, tables or patterns to maintain, separated by commas, such as sales,logs.*. Empty means all.
  Exclude:
    Type: String
    Default: ""
    Description: The databases, tables or patterns to leave alone, separated by commas, such as *.tmp_*.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    Description: The customer managed key that encrypts the warehouse or the secret, if any does.
  TableKeyArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    Description: Further KMS keys, such as those that tables name in s3.sse.key, separated by commas.
  LakeFormation:
    Type: String
    Default: disabled
    AllowedValues: [enabled, disabled]
    Description: Whether Glue tables that are registered with Lake Formation are reached with its credentials.
  OperatorPolicies:
    Type: String
    Default: disabled
    AllowedValues: [enabled, disabled]
    Description: Whether to make the two policies for people. With more than about 30 buckets, they outgrow IAM's limit.
  ExtraPolicyArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    Description: A managed policy for the functions that call the catalog, such as for one behind SigV4.
  SubnetIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Subnets, if the catalog is in a VPC. They need a route to S3, DynamoDB, SQS, Secrets Manager and the receivers of alerts.
  SecurityGroupIds:
    Type: CommaDelimitedList
    Default: ""
    Description: Security groups, with SubnetIds.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    Description: An SNS topic that the alarms notify.
  AlertTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]{1,256}(\.fifo)?)?$
    ConstraintDescription: must be the ARN of an SNS topic
    Description: An SNS topic for alerts, which name the table and the cause. It may be that of the alarms.
  AlertWebhookSecretArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    ConstraintDescription: must be the ARN of a secret that holds the URL, and not the URL itself
    Description: A secret in Secrets Manager that holds the URL of a webhook for alerts.
  AlertKeyArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:.+)?$
    Description: The customer managed keys that encrypt that topic or that secret, if any do, separated by commas.
  AlertCauses:
    Type: CommaDelimitedList
    Default: failing,damaged,behind,capped
    AllowedPattern: ^(failing|damaged|behind|capped)$
    ConstraintDescription: must be some of failing, damaged, behind and capped, separated by commas
    Description: The causes that open an alert.
  AlertFailures:
    Type: String
    Default: "3"
    AllowedPattern: ^[1-9][0-9]{0,3}$
    ConstraintDescription: must be a whole number of at least 1
    Description: How many failures in a row open an alert.
  AlertBehind:
    Type: String
    Default: 6h
    AllowedPattern: ^[1-9][0-9]{0,3}[mhd]$
    ConstraintDescription: must be an age such as 90m, 6h or 2d
    Description: How long a table may have work left before an alert opens.
  MetricTables:
    Type: String
    Default: "0"
    AllowedPattern: ^([0-9]{1,3}|1000)$
    ConstraintDescription: must be a whole number from 0 to 1000
    Description: How many tables have metrics of their own, the worst first. CloudWatch bills 8 metrics for each.
  SweepSchedule:
    Type: String
    Default: rate(5 minutes)
    Description: How often the catalog is walked for new tables, due work and stuck jobs. At most 15 minutes.
  MetadataMemory:
    Type: Number
    Default: 1769
    MinValue: 512
    MaxValue: 10240
    Description: Megabytes for the functions that load metadata.json. Allow ten times the size of the largest.
  LargeWorkerMemory:
    Type: Number
    Default: 3008
    MinValue: 1769
    MaxValue: 10240
    Description: Megabytes for the large worker, with a core for each 1769. New accounts may not exceed 3008.
  CompactConcurrency:
    Type: Number
    Default: 100
    MinValue: 2
    MaxValue: 1000
    Description: Most chunks at once on the standard worker.
  OtherConcurrency:
    Type: Number
    Default: 20
    MinValue: 2
    MaxValue: 1000
    Description: Most invocations at once of the large worker, and of each other function that reads a queue.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [7, 14, 30, 60, 90, 180, 365]
  Prices:
    Type: String
    Default: ""
    Description: Dollars for the cost metric, as gb-second=N,reads=N,writes=N. Empty means those of us-east-1.
  Architecture:
    Type: String
    Default: arm64
    AllowedValues: [arm64, x86_64]
    Description: arm64 is cheaper. Pass another to sam build too.

Conditions:
  UsesGlue: !Equals [!Ref Catalog, glue]
  HasSecret: !Not [!Equals [!Ref CatalogSecretArn, ""]]
  HasKey: !Not [!Equals [!Ref KmsKeyArn, ""]]
  HasTableKeys: !Not [!Equals [!Join ["", !Ref TableKeyArns], ""]]
  UsesLakeFormation: !And [!Equals [!Ref Catalog, glue], !Equals [!Ref LakeFormation, enabled]]
  HasOperatorPolicies: !Equals [!Ref OperatorPolicies, enabled]
  HasExtraPolicy: !Not [!Equals [!Ref ExtraPolicyArn, ""]]
  InVpc: !Not [!Equals [!Join ["", !Ref SubnetIds], ""]]
  HasTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasAlertTopic: !Not [!Equals [!Ref AlertTopicArn, ""]]
  HasAlertWebhook: !Not [!Equals [!Ref AlertWebhookSecretArn, ""]]
  HasAlertReceiver: !Not [!Equals [!Join ["", [!Ref AlertTopicArn, !Ref AlertWebhookSecretArn]], ""]]
  HasAlertKeys: !Not [!Equals [!Join ["", !Ref AlertKeyArns], ""]]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    Handler: bootstrap
    # A job passes messages between the functions far more often than loop detection allows.
    # Each step has a bounded number of attempts, and a round that changes nothing starts no other.
    RecursiveLoop: Allow
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        SINTER_STACK: !Ref AWS::StackName
        SINTER_CATALOG: !Ref Catalog
        SINTER_CATALOG_NAME: !Ref CatalogName
        SINTER_CATALOG_PROP: !If [UsesLakeFormation, !Sub "${CatalogProperties},glue.lakeformation-enabled=true", !Ref CatalogProperties]
        SINTER_CATALOG_SECRET: !Ref CatalogSecretArn
        SINTER_INCLUDE: !Ref Include
        SINTER_EXCLUDE: !Ref Exclude
        SINTER_BUCKETS: !Join [",", !Ref WarehouseBuckets]
        SINTER_SUBNETS: !Join [",", !Ref SubnetIds]
        SINTER_PRICES: !Ref Prices
        SINTER_STATE: !Sub dynamodb://${StateTable}
        SINTER_WORK: !Sub s3://${WorkBucket}/work
        SINTER_QUEUE_SWEEP: !Ref SweepQueue
        SINTER_QUEUE_EVALUATE: !Ref EvaluateQueue
        SINTER_QUEUE_COMPACT: !Ref CompactQueue
        SINTER_QUEUE_COMPACT_LARGE: !Ref CompactLargeQueue
        SINTER_QUEUE_COMMIT: !Ref CommitQueue
        SINTER_QUEUE_EXPIRE: !Ref ExpireQueue
        SINTER_QUEUE_ORPHANS: !Ref OrphansQueue
        SINTER_QUEUE_PURGE: !Ref PurgeQueue
        SINTER_QUEUE_DEAD: !Ref DeadLetterQueue
        # Empty, they do nothing. sam local can point only declared variables at local servers.
        AWS_ENDPOINT_URL: ""
        AWS_ENDPOINT_URL_S3: ""

Resources:
  OnCommitFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/oncommit
      Role: !GetAtt OnCommitRole.Arn
      MemorySize: 128
      Timeout: 30
      DeadLetterQueue:
        Type: SQS
        TargetArn: !GetAtt DeadLetterQueue.Arn
      Environment:
        Variables:
          SINTER_DEBOUNCE_SECONDS: "10"
      Events:
        MetadataFile:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.s3]
              detail-type: [Object Created]
              detail:
                bucket:
                  name: !Ref WarehouseBuckets
                object:
                  key:
                    - suffix: .metadata.json
                    - suffix: .metadata.json.gz
        GlueTable:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.glue]
              # Matches nothing when the catalog is not Glue.
              account: [!If [UsesGlue, !Ref AWS::AccountId, none]]
              detail-type:
                - Glue Data Catalog Table State Change
                - Glue Data Catalog Database State Change

  OnCommitRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt SweepQueue.Arn, !GetAtt EvaluateQueue.Arn, !GetAtt DeadLetterQueue.Arn]

  SweepFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/sweep
      Role: !GetAtt SweepRole.Arn
      MemorySize: 512
      Timeout: 300
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Environment:
        Variables:
          SINTER_RECHECK_SECONDS: "" # a number stops idle tables from being looked at less often
          SINTER_ALERT_TOPIC: !Ref AlertTopicArn
          SINTER_ALERT_WEBHOOK_SECRET: !Ref AlertWebhookSecretArn
          SINTER_ALERT_CAUSES: !Join [",", !Ref AlertCauses]
          SINTER_ALERT_FAILURES: !Ref AlertFailures
          SINTER_ALERT_BEHIND: !Ref AlertBehind
          SINTER_ALERT_INTERVAL: 4m # less than the schedule's, so that each scheduled sweep may send
          SINTER_METRIC_TABLES: !Ref MetricTables
      Events:
        Schedule:
          Type: Schedule
          Properties:
            Schedule: !Ref SweepSchedule
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt SweepQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }

  SweepQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360 # applies only if the function dies; a failed message is shown again in seconds
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  SweepRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesGlue, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt SweepQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt SweepQueue.Arn
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt CompactQueue.Arn
                  - !GetAtt CompactLargeQueue.Arn
                  - !GetAtt CommitQueue.Arn
                  - !GetAtt ExpireQueue.Arn
                  - !GetAtt OrphansQueue.Arn
                  - !GetAtt PurgeQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn
              - !If
                - HasAlertTopic
                - Effect: Allow
                  Action: sns:Publish
                  Resource: !Ref AlertTopicArn
                - !Ref AWS::NoValue
              - !If
                - HasAlertWebhook
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref AlertWebhookSecretArn
                - !Ref AWS::NoValue
              - !If
                - HasAlertKeys
                - Effect: Allow
                  Action: [kms:GenerateDataKey*, kms:Decrypt]
                  Resource: !Ref AlertKeyArns
                  Condition:
                    StringLike: { kms:ViaService: [sns.*.amazonaws.com, secretsmanager.*.amazonaws.com] }
                - !Ref AWS::NoValue

  EvaluateFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/evaluate
      Role: !GetAtt EvaluateRole.Arn
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EvaluateQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref OtherConcurrency }

  EvaluateQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  EvaluateRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesGlue, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt EvaluateQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt CompactQueue.Arn
                  - !GetAtt CompactLargeQueue.Arn
                  - !GetAtt CommitQueue.Arn
                  - !GetAtt ExpireQueue.Arn
                  - !GetAtt OrphansQueue.Arn
                  - !GetAtt PurgeQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn

  CompactFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/compact
      Role: !GetAtt CompactRole.Arn
      MemorySize: 1769
      Timeout: 900
      EphemeralStorage:
        Size: 10240 # for sorts and equality deletes that spill
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CompactQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref CompactConcurrency }

  CompactQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 960
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  CompactRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesLakeFormation, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !Ref WritePolicy
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt CompactQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt CompactQueue.Arn
                  - !GetAtt CompactLargeQueue.Arn
                  - !GetAtt CommitQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn

  CompactLargeFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/compact
      Role: !GetAtt CompactLargeRole.Arn
      MemorySize: !Ref LargeWorkerMemory
      Timeout: 900
      EphemeralStorage:
        Size: 10240 # for sorts and equality deletes that spill
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Environment:
        Variables:
          SINTER_WORKER_SIZE: large
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CompactLargeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref OtherConcurrency }

  CompactLargeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 960
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  CompactLargeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesLakeFormation, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !Ref WritePolicy
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt CompactLargeQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt CompactQueue.Arn
                  - !GetAtt CompactLargeQueue.Arn
                  - !GetAtt CommitQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn

  CommitFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/commit
      Role: !GetAtt CommitRole.Arn
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CommitQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref OtherConcurrency }

  CommitQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  CommitRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesGlue, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !Ref WritePolicy
        - !If [UsesGlue, !Ref GlueCommitPolicy, !Ref AWS::NoValue]
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt CommitQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt CompactQueue.Arn
                  - !GetAtt CompactLargeQueue.Arn
                  - !GetAtt CommitQueue.Arn
                  - !GetAtt ExpireQueue.Arn
                  - !GetAtt PurgeQueue.Arn
                  - !GetAtt DeadLetterQueue.Arn

  ExpireFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/expire
      Role: !GetAtt ExpireRole.Arn
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ExpireQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref OtherConcurrency }

  ExpireQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  ExpireRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesGlue, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt ExpireQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt CommitQueue.Arn
                  - !GetAtt ExpireQueue.Arn
                  - !GetAtt PurgeQueue.Arn

  OrphansFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/orphans
      Role: !GetAtt OrphansRole.Arn
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt OrphansQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref OtherConcurrency }

  OrphansQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  OrphansRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesGlue, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt OrphansQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt EvaluateQueue.Arn
                  - !GetAtt OrphansQueue.Arn
                  - !GetAtt PurgeQueue.Arn

  PurgeFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/purge
      Role: !GetAtt PurgeRole.Arn
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      VpcConfig: !If [InVpc, { SubnetIds: !Ref SubnetIds, SecurityGroupIds: !Ref SecurityGroupIds }, !Ref AWS::NoValue]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt PurgeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref OtherConcurrency }

  PurgeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  PurgeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [UsesGlue, !Ref GlueReadPolicy, !Ref AWS::NoValue]
        - !Ref ReadPolicy
        - !Ref DeletePolicy
        - !If [HasExtraPolicy, !Ref ExtraPolicyArn, !Ref AWS::NoValue]
      Policies:
        - PolicyName: queues
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility, sqs:GetQueueAttributes]
                Resource: !GetAtt PurgeQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt PurgeQueue.Arn

  BasePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Write logs, and use the state table
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
            Resource: !GetAtt StateTable.Arn

  WorkerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Remove records, use the work bucket, read the catalog's secret, and join the VPC
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: dynamodb:DeleteItem
            Resource: !GetAtt StateTable.Arn
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Sub ${WorkBucket.Arn}/work/*
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt WorkBucket.Arn
          # A table's plans and results are encrypted with its key, whichever that is.
          - Effect: Allow
            Action: [kms:GenerateDataKey, kms:Decrypt]
            Resource: "*"
            Condition:
              StringLike:
                kms:ViaService: s3.*.amazonaws.com
                kms:EncryptionContext:aws:s3:arn: !Sub ${WorkBucket.Arn}/work/*
          - !If
            - HasSecret
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Ref CatalogSecretArn
            - !Ref AWS::NoValue
          - !If
            - HasKey
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref KmsKeyArn
              Condition:
                StringLike: { kms:ViaService: secretsmanager.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - InVpc
            - Effect: Allow
              Action:
                - ec2:CreateNetworkInterface
                - ec2:DeleteNetworkInterface
                - ec2:DescribeNetworkInterfaces
                - ec2:DescribeSubnets
                - ec2:AssignPrivateIpAddresses
                - ec2:UnassignPrivateIpAddresses
              Resource: "*" # Lambda accepts nothing narrower
            - !Ref AWS::NoValue

  ReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the warehouse
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}/*", { List: !Join ["/*,arn:*:s3:::", !Ref WarehouseBuckets] }]
          # Without s3:ListBucket, S3 reports a missing file as forbidden.
          - Effect: Allow
            Action: [s3:ListBucket, s3:ListBucketMultipartUploads, s3:GetBucketVersioning]
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}", { List: !Join [",arn:*:s3:::", !Ref WarehouseBuckets] }]
          - !If
            - HasKey
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref KmsKeyArn
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - HasTableKeys
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref TableKeyArns
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - UsesLakeFormation
            - Effect: Allow
              Action: lakeformation:GetDataAccess
              Resource: "*" # Lake Formation's own grants say which tables
            - !Ref AWS::NoValue

  WritePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Add files to the warehouse
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:PutObjectTagging, s3:AbortMultipartUpload]
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}/*", { List: !Join ["/*,arn:*:s3:::", !Ref WarehouseBuckets] }]
          - Effect: Allow
            Action: s3:PutObjectAcl
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}/*", { List: !Join ["/*,arn:*:s3:::", !Ref WarehouseBuckets] }]
            Condition:
              StringEquals: { s3:x-amz-acl: [bucket-owner-full-control, bucket-owner-read, private] }
          - !If
            - HasKey
            - Effect: Allow
              Action: kms:GenerateDataKey
              Resource: !Ref KmsKeyArn
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - HasTableKeys
            - Effect: Allow
              Action: kms:GenerateDataKey
              Resource: !Ref TableKeyArns
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue

  DeletePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Delete in the warehouse, which only purge may
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}/*", { List: !Join ["/*,arn:*:s3:::", !Ref WarehouseBuckets] }]

  GlueReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: UsesGlue
    Properties:
      Description: Read the Glue catalog
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [glue:GetDatabase, glue:GetDatabases, glue:GetTable, glue:GetTables]
            Resource:
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/*
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/*

  GlueCommitPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: UsesGlue
    Properties:
      Description: Point Glue tables at new metadata, which only commit may
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: glue:UpdateTable
            Resource:
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/*
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/*

  # The stack attaches these two to nobody. Attach one to each person's role.
  ReadOnlyOperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasOperatorPolicies
    Properties:
      Description: Use the sinter commands that change nothing
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query]
            Resource: !GetAtt StateTable.Arn
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}/*", { List: !Join ["/*,arn:*:s3:::", !Ref WarehouseBuckets] }]
          - Effect: Allow
            Action:
              - s3:ListBucket
              - s3:ListBucketMultipartUploads
              - s3:GetBucketNotification
              - s3:GetBucketVersioning
              - s3:GetBucketObjectLockConfiguration
              - s3:GetEncryptionConfiguration
              - s3:GetLifecycleConfiguration
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}", { List: !Join [",arn:*:s3:::", !Ref WarehouseBuckets] }]
          - !If
            - UsesGlue
            - Effect: Allow
              Action:
                - glue:GetDatabase
                - glue:GetDatabases
                - glue:GetTable
                - glue:GetTables
                - glue:GetTableOptimizer
                - glue:BatchGetTableOptimizer
              Resource:
                - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/*
                - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/*
            - !Ref AWS::NoValue
          - !If
            - HasKey
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref KmsKeyArn
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - HasTableKeys
            - Effect: Allow
              Action: kms:Decrypt
              Resource: !Ref TableKeyArns
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - UsesLakeFormation
            - Effect: Allow
              Action: lakeformation:GetDataAccess
              Resource: "*" # Lake Formation's own grants say which tables
            - !Ref AWS::NoValue
          - Effect: Allow
            Action: [ec2:DescribeSubnets, ec2:DescribeRouteTables, ec2:DescribeVpcEndpoints]
            Resource: "*" # EC2 accepts nothing narrower

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasOperatorPolicies
    Properties:
      Description: Use every sinter command, including those that rewrite and delete table files
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: !GetAtt StateTable.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource:
              - !GetAtt SweepQueue.Arn
              - !GetAtt EvaluateQueue.Arn
              - !GetAtt CompactQueue.Arn
              - !GetAtt CompactLargeQueue.Arn
              - !GetAtt CommitQueue.Arn
              - !GetAtt ExpireQueue.Arn
              - !GetAtt OrphansQueue.Arn
              - !GetAtt PurgeQueue.Arn
          - Effect: Allow
            Action: [sqs:SendMessage, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility]
            Resource: !GetAtt DeadLetterQueue.Arn
          - Effect: Allow
            Action: [s3:ListBucket, s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: [!GetAtt WorkBucket.Arn, !Sub "${WorkBucket.Arn}/work/*"]
          - Effect: Allow
            Action: [kms:GenerateDataKey, kms:Decrypt]
            Resource: "*"
            Condition:
              StringLike:
                kms:ViaService: s3.*.amazonaws.com
                kms:EncryptionContext:aws:s3:arn: !Sub ${WorkBucket.Arn}/work/*
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:PutObjectTagging, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}/*", { List: !Join ["/*,arn:*:s3:::", !Ref WarehouseBuckets] }]
          - Effect: Allow
            Action:
              - s3:ListBucket
              - s3:ListBucketMultipartUploads
              - s3:GetBucketNotification
              - s3:GetBucketVersioning
              - s3:GetBucketObjectLockConfiguration
              - s3:GetEncryptionConfiguration
              - s3:GetLifecycleConfiguration
              - s3:PutBucketNotification
            Resource: !Split
              - ","
              - !Sub ["arn:*:s3:::${List}", { List: !Join [",arn:*:s3:::", !Ref WarehouseBuckets] }]
          - !If
            - UsesGlue
            - Effect: Allow
              Action:
                - glue:GetDatabase
                - glue:GetDatabases
                - glue:GetTable
                - glue:GetTables
                - glue:GetTableOptimizer
                - glue:BatchGetTableOptimizer
                - glue:UpdateDatabase
                - glue:UpdateTable
              Resource:
                - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
                - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/*
                - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/*
            - !Ref AWS::NoValue
          - !If
            - HasKey
            - Effect: Allow
              Action: [kms:GenerateDataKey, kms:Decrypt]
              Resource: !Ref KmsKeyArn
              Condition:
                StringLike: { kms:ViaService: [s3.*.amazonaws.com, secretsmanager.*.amazonaws.com] }
            - !Ref AWS::NoValue
          - !If
            - HasTableKeys
            - Effect: Allow
              Action: [kms:GenerateDataKey, kms:Decrypt]
              Resource: !Ref TableKeyArns
              Condition:
                StringLike: { kms:ViaService: s3.*.amazonaws.com }
            - !Ref AWS::NoValue
          - !If
            - HasSecret
            - Effect: Allow
              Action: secretsmanager:GetSecretValue
              Resource: !Ref CatalogSecretArn
            - !Ref AWS::NoValue
          - !If
            - UsesLakeFormation
            - Effect: Allow
              Action: lakeformation:GetDataAccess
              Resource: "*" # Lake Formation's own grants say which tables
            - !Ref AWS::NoValue
          - Effect: Allow
            Action: [ec2:DescribeSubnets, ec2:DescribeRouteTables, ec2:DescribeVpcEndpoints]
            Resource: "*" # EC2 accepts nothing narrower

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  StateTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  # Retained, because CloudFormation cannot delete a bucket that holds files. It empties itself.
  WorkBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            Prefix: work/
            ExpirationInDays: 30
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 1 }

  # One group for all functions, so that one query follows a job.
  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: There are dead letters. 'sinter redrive --dry-run' lists them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  FailingTablesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Tasks have been failing for an hour. 'sinter tasks' has the causes.
      Namespace: sinter
      MetricName: TablesFailing
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Minimum
      Period: 1800
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  NoSweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: No sweep has finished for an hour. 'sinter doctor' and the log say why.
      Namespace: sinter
      MetricName: Sweeps
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 1800
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  AlertErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlertReceiver
    Properties:
      AlarmDescription: Alerts cannot be sent. 'sinter alerts' lists them, and says why.
      Namespace: sinter
      MetricName: AlertErrors
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 1800
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Chunks wait for over 30 minutes. Raise CompactConcurrency.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !GetAtt CompactQueue.QueueName }]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: !If [HasTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "properties": {"title": "Tables", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["sinter", "Tables", "Stack", "${AWS::StackName}"],
            ["sinter", "TablesUnhealthy", "Stack", "${AWS::StackName}"],
            ["sinter", "TablesFailing", "Stack", "${AWS::StackName}"],
            ["sinter", "AlertsOpen", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Jobs", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["sinter", "Jobs", "Stack", "${AWS::StackName}"],
            ["sinter", "JobsFailed", "Stack", "${AWS::StackName}"],
            ["sinter", "JobsConflicted", "Stack", "${AWS::StackName}"],
            ["sinter", "EvaluationErrors", "Stack", "${AWS::StackName}"],
            ["sinter", "MessagesFailed", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Estimated cost in dollars", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["sinter", "CostUSD", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Bytes", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["sinter", "BytesRewritten", "Stack", "${AWS::StackName}"],
            ["sinter", "BytesDeleted", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Waiting messages", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${EvaluateQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${CompactQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${CompactLargeQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${CommitQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${PurgeQueue.QueueName}"],
            ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 8, "properties": {"title": "Crashes and timeouts", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
            ["AWS/Lambda", "Errors", "FunctionName", "${OnCommitFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${SweepFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${EvaluateFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${CompactFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${CompactLargeFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${CommitFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${ExpireFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${OrphansFunction}"],
            ["AWS/Lambda", "Errors", "FunctionName", "${PurgeFunction}"]]}}
        ]}

Outputs:
  State:
    Description: The value of --state, or of SINTER_STATE, for the command line.
    Value: !Sub dynamodb://${StateTable}
  Dashboard:
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
  LogGroup:
    Value: !Ref Logs
  DeadLetterQueue:
    Value: !Ref DeadLetterQueue
  ReadOnlyOperatorPolicyArn:
    Condition: HasOperatorPolicies
    Description: For people who look at the stack's work.
    Value: !Ref ReadOnlyOperatorPolicy
  OperatorPolicyArn:
    Condition: HasOperatorPolicies
    Description: For people who run any command, including those that delete.
    Value: !Ref OperatorPolicy
