#pragma once

#include "ports/provider.h"
#include "providers/aws/inventory.h"
#include "providers/aws/pace.h"

namespace muster::aws {

/// Finds capacity for a launch: other zones first, then substitutes, then on demand in place of spot. For one
/// thread.
class Launcher {
 public:
  struct Result {
    Launched launched;  ///< without its machines
    std::vector<Resource> instances;
  };

  Launcher(const Api& api, const Site& site, const Layout& layout)
      : api_(api.within(0s)), site_(site), layout_(layout) {}

  /// `only_zone` is empty, or the one that must be used. Throws LaunchFailure.
  Result launch(const Launch& request, const std::string& only_zone);

 private:
  struct Choice {
    std::string type;
    const Zone* zone;
    bool spot;
    bool placed;
    std::string key() const;
  };
  struct Attempt {
    Choice choice;
    Json parameters;
    std::string note;
    bool held_back = false;  ///< it asks for fewer than are wanted only to keep within the rate
  };
  struct Shortage {
    int count = 0;  ///< could not be had
    Time until{};
    std::string why{};
  };

  std::vector<Choice> choices(const Group& group, const std::string& only_zone) const;
  Attempt prepare(const Launch& request, const Choice& choice, int least, int most) const;
  Result send(const Launch& request, const Attempt& attempt);
  std::optional<Result> try_choice(const Launch& request, const Choice& choice, int most,
                                   const std::string& note);

  Api api_;
  const Site& site_;
  const Layout& layout_;
  Pace pace_;
  std::map<std::string, Shortage> shortages_;
  std::map<std::string, Attempt> unanswered_;  ///< by token
};

}  // namespace muster::aws
