#include "model/json.h"

namespace muster {

MUSTER_DEFINE_JSON(Hardware, reserved, threads, gpus, gpu, scratch, clustered, fabric, bare_metal,
                   substitutes, builder)
MUSTER_DEFINE_JSON(Group, name, cpus, memory, type, arch, spot, or_on_demand, substitute, min, max, features,
                   disk, image, packages, setup, startup, hardware)
MUSTER_DEFINE_JSON(Storage, managed, size, snapshots)
MUSTER_DEFINE_JSON(Network, range, dedicated_nat, peer, vpc, subnets)
MUSTER_DEFINE_JSON(ClusterSpec, name, provider, region, idle, billing, budget, allow, login, internet,
                   boot_delay, boot_timeout, groups, os, head, storage, network, buckets, dns, tags,
                   head_role, node_role, lease)
MUSTER_DEFINE_JSON(Charge, what, hourly)
MUSTER_DEFINE_JSON(Site, id, life, state, wish, spec, owner, holder, single_account, data, layout, charges,
                   was_set_up)
MUSTER_DEFINE_JSON(Finding, check, level, message, remedy)
MUSTER_DEFINE_JSON(Login, user, address, host_key)
MUSTER_DEFINE_JSON(Machine, id, token, address, ended, last_words)
MUSTER_DEFINE_JSON(Event, id, time, subject, kind, message)

}  // namespace muster
