#pragma once

namespace muster::slurm {

/// The version of Slurm's messages and saved state: 22.05's, or 24.11's, which the next releases read too.
/// `release` is 22 for Slurm 22.05.
constexpr int protocol_version(int release) { return (release < 24 ? 38 : 42) << 8; }

/// slurmctld starts without slurmdbd only from saved copies of what that told it before. This writes, where
/// they are missing, the copies that an empty database would have left.
void seed_saved_state(int release);

}  // namespace muster::slurm
