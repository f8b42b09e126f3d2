#pragma once

#include "providers/aws/work.h"

/// Where a cluster's files are kept.
namespace muster::aws {

/// The newest, if the data volume itself has gone. Otherwise null.
const Resource* snapshot_to_restore(const Inventory& have);
/// Makes, restores or grows the data volume.
std::string make_volume(const Work& work, const std::string& zone);
/// Makes or grows a storage server's.
std::string make_server_volume(const Work& work, const FileSystem& files, int server,
                               const std::string& zone);
/// The further ones that muster has made, as far as their tags and sizes show them.
std::vector<FileSystem> file_systems_in(const Inventory& have);
/// Takes those out of a record that are not there, so that only a cluster file makes them again.
void forget_deleted(Site& site, const Inventory& have);
/// "3 disks of 70G", or "2.4T of FSx".
std::string holdings_of(const FileSystem& files);

/// Takes it from an earlier head if need be.
void attach_volume(const Work& work, const std::string& volume, const std::string& head);
void grow_head_disk(const Work& work);

/// Returns once it can be given mount targets.
std::string make_file_system(const Work& work);
/// Returns its address, once it can be mounted.
std::string make_mount_target(const Work& work, const std::string& file_system, const std::string& zone,
                              const std::string& subnet, const std::string& group);
Json mount_targets(const Api& api, const std::string& file_system);

}  // namespace muster::aws
