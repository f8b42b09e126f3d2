#include "providers/aws/failure.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"

namespace muster::aws {
namespace {

using Sort = Failure::Sort;

/// The first row with a piece that the code contains.
constexpr std::array<std::pair<Sort, std::string_view>, 8> pieces{{
    {Sort::throttled, "Throttl RequestLimitExceeded TooManyRequests PriorRequestNotComplete"},
    {Sort::denied,
     "UnauthorizedOperation AccessDenied OptInRequired PendingVerification ServiceLinkedRole Blocked"},
    {Sort::credentials,
     "AuthFailure Expired InvalidClientTokenId UnrecognizedClient SignatureDoesNotMatch InvalidSignature"},
    {Sort::no_capacity,
     "Capacity SpotMaxPriceTooLow "
     "InsufficientFreeAddresses"},
    {Sort::quota, "LimitExceeded CountExceeded"},
    {Sort::absent, "NotFound NoSuch .Unknown InvalidAMIID.Unavailable NotAttached"},
    {Sort::exists, "Duplicate AlreadyExists AlreadyAssociated InvalidSubnet.Conflict MountTargetConflict"},
    {Sort::busy,
     "DependencyViolation InUse Incorrect InvalidState DeleteConflict ConcurrentModification "
     "ConcurrentTagAccess"},

}};

Sort sort_of(const std::string& action, int status, const std::string& code, const std::string& words) {
  // A NAT gateway that has been deleted holds on to its address for a while.
  if (code == "AuthFailure" && action == "ec2:ReleaseAddress") return Sort::busy;
  // FSx says so also of a subnet, a group or a rule that it cannot see yet.
  if (code == "InvalidNetworkSettings") return Sort::absent;
  // A new instance profile takes some seconds to reach EC2.
  if (code == "InvalidParameterValue" && lower(words).contains("iam instance profile")) return Sort::absent;
  if (code == "Unsupported" && action.ends_with("Instances")) return Sort::no_capacity;
  for (const auto& [sort, row] : pieces) {
    for (const auto piece : split(row, " ")) {
      if (code.contains(piece)) return sort;
    }
  }
  if (status == 403) return Sort::denied;  // EFS may give its code only in a header
  return status == 429 ? Sort::throttled : status >= 500 || status == 200 ? Sort::unknown : Sort::other;
}

Error in_words(Sort sort, const std::string& action, const std::string& code, const std::string& words) {
  // What follows is kilobytes that only an administrator can decode.
  const auto said =
      fmt::format("{} ({})", printable(split(words, " Encoded authorization")[0].substr(0, 500)), code);
  if (words.contains("Free Tier")) {
    return Error(fmt::format(
        "{}. An account on AWS's free plan must be upgraded, or use 'type: c7i-flex.large'", said));
  }
  switch (sort) {
    case Sort::credentials:
      return Error("AWS does not accept your credentials: " + said,
                   "Sign in again (`aws sso login`) or check your keys and this machine's clock, then repeat "
                   "the command.");
    case Sort::denied:
      return Error(fmt::format("AWS does not allow {}: {}", action, said),
                   "`muster doctor --provider aws` prints the policy to ask your administrator for.");
    case Sort::quota:
      return Error(fmt::format("a quota of the AWS account is used up: {}", said),
                   "`muster doctor --provider aws` drafts a request to raise it.");
    case Sort::throttled:
    case Sort::unknown:
      return unavailable(fmt::format("AWS keeps failing to do {}: {}", action, said),
                         "Repeat the command later; it goes on where it stopped.");
    default: return Error(fmt::format("AWS refused {}: {}", action, said));
  }
}

}  // namespace

Failure::Failure(const std::string& action, int status, std::string aws_code, const std::string& aws_words)
    : Error(in_words(sort_of(action, status, aws_code, aws_words), action, aws_code, aws_words)),
      sort(sort_of(action, status, aws_code, aws_words)),
      code(std::move(aws_code)) {}

}  // namespace muster::aws
