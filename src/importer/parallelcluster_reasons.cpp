#include "importer/formats.h"

namespace muster::importer {

Reasons parallelcluster_reasons() {
  return {
      {"Os", "muster's machines run Debian. Name what jobs need under 'packages:'."},
      {"CustomAmi", "it is not a Debian image. Install its software with 'packages:' and 'setup:'."},
      {"CustomActions",
       "scripts written for ParallelCluster are not run. Put commands that install under 'setup:', and those "
       "for each boot under 'startup:'."},
      {"AdditionalPackages", "muster does not install these. Use 'packages:' or 'setup:'."},
      {"KeyName", "muster makes its own ssh key. Connect with `muster shell`."},
      {"InstanceRole InstanceProfile Roles",
       "a role made for ParallelCluster has the wrong rights. muster makes its own, or takes yours under "
       "'roles:'."},
      {"AdditionalIamPolicies PermissionsBoundary ResourcePrefix",
       "muster's own roles do not take this. For S3 use 'buckets:', and otherwise name your roles under "
       "'roles:'."},
      {"SecurityGroups AdditionalSecurityGroups",
       "muster makes its own security groups. Name who may connect under 'allow:'."},
      {"ElasticIp", "muster sees to the head's address. For a fixed name, use 'dns:'."},
      {"AssignPublicIp", "muster decides this from the subnets' routes."},
      {"Proxy", "muster cannot use a proxy. Its subnets need a route to the internet."},
      {"Efa PlacementGroup", "muster decides this from the machine type."},
      {"SpotPrice", "muster sets no limit on the spot price. Limit what is spent with the group's 'max:'."},
      {"AllocationStrategy ScalingStrategy StaticNodePriority DynamicNodePriority",
       "muster chooses and starts machines in its own way."},
      {"CapacityReservationTarget", "muster cannot ask for a capacity reservation."},
      {"DisableSimultaneousMultithreading",
       "muster leaves threads on. Submit with --hint=nomultithread for one task to a core."},
      {"JobExclusiveAllocation", "muster has no such default. Submit with --exclusive."},
      {"SchedulableMemory EnableMemoryBasedScheduling",
       "muster works out the memory for jobs from the machine type."},
      {"CustomSlurmSettings CustomSlurmSettingsIncludeFile MungeKeySecretArn",
       "muster configures Slurm itself."},
      {"Database ExternalSlurmdbd", "muster runs its own accounting database on the head, for `sacct`."},
      {"QueueUpdateStrategy", "muster replaces a changed node when its jobs have ended."},
      {"Dns", "muster names its nodes itself."},
      {"AwsBatchQueues AwsBatchSettings", "muster has no AWS Batch. Describe the nodes under 'groups:'."},
      {"Encrypted", "muster always encrypts what it stores."},
      {"VolumeType Iops Throughput Raid KmsKeyId PerformanceMode ThroughputMode ProvisionedThroughput "
       "EncryptionInTransit IamAuthorization AccessPointId SharedStorageType",
       "muster's storage has only a kind and a size, under 'storage:'."},
      {"DeletionPolicy DeleteOnTermination",
       "muster keeps /home and /shared until `muster down --delete-data`, and keeps no root disk."},
      {"EphemeralVolume", "a node's local disks become /tmp."},
      {"Tags", "muster's tags are on the whole cluster. Add these to 'tags:' if they fit all of it."},
      {"Monitoring", "muster does not use CloudWatch. See `muster events` and `muster logs`."},
      {"Dcv DirectoryService HealthChecks Imds GracetimePeriod CustomS3Bucket AdditionalResources "
       "DevSettings "
       "DeploymentSettings",
       "muster has no equivalent."},
  };
}

}  // namespace muster::importer
