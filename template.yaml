AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: sinter - automatic maintenance for Apache Iceberg tables

Parameters:
  WarehouseBucket:
    Type: String
    Description: The existing bucket that holds the tables. Turn on its EventBridge notifications.
  Catalog:
    Type: String
    Default: glue
    Description: glue, the URL of a REST catalog, or postgresql://...
  CatalogName:
    Type: String
    Default: default
  CatalogProperties:
    Type: String
    Default: ""
    NoEcho: true
    Description: Iceberg properties as KEY=VALUE, separated by commas.
  SweepSchedule:
    Type: String
    Default: rate(5 minutes)
    Description: How often the catalog is walked for new tables, due work and stuck jobs.
  MetadataMemory:
    Type: Number
    Default: 1769
    MinValue: 512
    MaxValue: 10240
    Description: Megabytes for the functions that load metadata.json. Allow ten times the size of the largest.

Conditions:
  UsesGlue: !Equals [!Ref Catalog, glue]

Globals:
  Function:
    Runtime: provided.al2023
    Architectures: [arm64]
    Handler: bootstrap
    # A job passes messages between the functions far more often than loop detection allows.
    # Each step has a bounded number of attempts, and a round that changes nothing starts no other.
    RecursiveLoop: Allow
    Environment:
      Variables:
        SINTER_CATALOG: !Ref Catalog
        SINTER_CATALOG_NAME: !Ref CatalogName
        SINTER_CATALOG_PROP: !Ref CatalogProperties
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

Resources:
  OnCommitFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/oncommit
      MemorySize: 128
      Timeout: 30
      Environment:
        Variables:
          SINTER_CATALOG_PROP: ""
          SINTER_DEBOUNCE_SECONDS: "10"
      Policies:
        - !Ref CoordinatePolicy
      Events:
        MetadataFile:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.s3]
              detail-type: [Object Created]
              detail:
                bucket:
                  name: [!Ref WarehouseBucket]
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

  SweepFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/sweep
      MemorySize: 512
      Timeout: 300
      Environment:
        Variables:
          SINTER_RECHECK_SECONDS: "3600"
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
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

  EvaluateFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/evaluate
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EvaluateQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  CompactFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/compact
      MemorySize: 1769
      EphemeralStorage:
        Size: 10240 # for sorts and equality deletes that spill
      Timeout: 900
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
        - !Ref WritePolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CompactQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  CompactLargeFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/compact
      MemorySize: 7076
      EphemeralStorage:
        Size: 10240
      Timeout: 900
      Environment:
        Variables:
          SINTER_WORKER_SIZE: large
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
        - !Ref WritePolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CompactLargeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  CommitFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/commit
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
        - !Ref WritePolicy
        - !Ref CommitPolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt CommitQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  ExpireFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/expire
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt ExpireQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  OrphansFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/orphans
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt OrphansQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  PurgeFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: go1.x
    Properties:
      CodeUri: functions/purge
      MemorySize: !Ref MetadataMemory
      Timeout: 600
      Policies:
        - !Ref CoordinatePolicy
        - !Ref WorkPolicy
        - !Ref ReadPolicy
        - !Ref DeletePolicy
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt PurgeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  # A failed message is shown again after seconds; these timeouts apply only if a function dies.
  SweepQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 360
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  EvaluateQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  CompactQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 960
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  CompactLargeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 960
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  CommitQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  ExpireQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  OrphansQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  PurgeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 660
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 5

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  StateTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      TimeToLiveSpecification:
        AttributeName: expires
        Enabled: true

  WorkBucket:
    Type: AWS::S3::Bucket
    Properties:
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            Prefix: work/
            ExpirationInDays: 30
            AbortIncompleteMultipartUpload:
              DaysAfterInitiation: 1

  CoordinatePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Use sinter's state table and queues
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:Query]
            Resource:
              - !GetAtt StateTable.Arn
          - Effect: Allow
            Action: [sqs:SendMessage]
            Resource:
              - !GetAtt SweepQueue.Arn
              - !GetAtt EvaluateQueue.Arn
              - !GetAtt CompactQueue.Arn
              - !GetAtt CompactLargeQueue.Arn
              - !GetAtt CommitQueue.Arn
              - !GetAtt ExpireQueue.Arn
              - !GetAtt OrphansQueue.Arn
              - !GetAtt PurgeQueue.Arn

  WorkPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Keep plans, marks and lists of dead files in the work bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource:
              - !Sub ${WorkBucket.Arn}/work/*
          - Effect: Allow
            Action: [s3:ListBucket]
            Resource:
              - !GetAtt WorkBucket.Arn

  # Without s3:ListBucket, S3 reports a missing file as forbidden.
  ReadPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the catalog and the warehouse
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:ListBucket, s3:ListBucketMultipartUploads]
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${WarehouseBucket}
              - !Sub arn:${AWS::Partition}:s3:::${WarehouseBucket}/*
          - Effect: Allow
            Action: [glue:GetDatabase, glue:GetDatabases, glue:GetTable, glue:GetTables]
            Resource:
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/*
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/*

  WritePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Add files to the warehouse
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:PutObject, s3:AbortMultipartUpload]
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${WarehouseBucket}/*

  DeletePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Delete in the warehouse, which only purge may
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:DeleteObject, s3:AbortMultipartUpload]
            Resource:
              - !Sub arn:${AWS::Partition}:s3:::${WarehouseBucket}/*

  CommitPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Point Glue tables at new metadata
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [glue:UpdateTable]
            Resource:
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:catalog
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:database/*
              - !Sub arn:${AWS::Partition}:glue:${AWS::Region}:${AWS::AccountId}:table/*

Outputs:
  State:
    Description: The value of --state for the command line.
    Value: !Sub dynamodb://${StateTable}
  DeadLetterQueue:
    Value: !Ref DeadLetterQueue
