AWSTemplateFormatVersion: "2010-09-09"
Description: The roles through which rbac-ledger reaches the EKS clusters of this account

Parameters:
  LedgerAccount:
    Type: String
    AllowedPattern: '\d{12}'
    Description: The account that holds the stack
  LedgerName:
    Type: String
    Default: rbac-ledger
    Description: aws.name in the config
  Reclaim:
    Type: String
    Default: "no"
    AllowedValues: ["yes", "no"]
    Description: Whether a cluster of this account opts in to reclaim

Conditions:
  Reclaims: !Equals [!Ref Reclaim, "yes"]

Resources:
  Reader:
    Type: AWS::IAM::Role
    Properties:
      RoleName: !Sub ${LedgerName}-reader
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          # By ARN rather than as principals, so that this can be deployed before the stack and survives its rebuild.
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS: !Ref LedgerAccount
            Condition:
              ArnEquals:
                aws:PrincipalArn:
                  - !Sub arn:${AWS::Partition}:iam::${LedgerAccount}:role/${LedgerName}-plan
                  - !Sub arn:${AWS::Partition}:iam::${LedgerAccount}:role/${LedgerName}-collect
      Policies:
        - PolicyName: read-eks-access
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - eks:ListClusters
                  - eks:DescribeCluster
                  - eks:ListAccessEntries
                  - eks:DescribeAccessEntry
                  - eks:ListAssociatedAccessPolicies
                Resource: "*"

  Reclaimer:
    Type: AWS::IAM::Role
    Condition: Reclaims
    Properties:
      RoleName: !Sub ${LedgerName}-reclaimer
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal:
              AWS: !Ref LedgerAccount
            Condition:
              ArnEquals:
                aws:PrincipalArn: !Sub arn:${AWS::Partition}:iam::${LedgerAccount}:role/${LedgerName}-reclaim
      Policies:
        - PolicyName: find-clusters
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: eks:DescribeCluster
                Resource: !Sub arn:${AWS::Partition}:eks:*:${AWS::AccountId}:cluster/*
