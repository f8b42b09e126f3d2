#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "embedded/cli.h"

namespace muster::cli {
namespace {

const std::map<std::string, std::string_view> scripts{{"bash", embedded::completion_bash},
                                                      {"fish", embedded::completion_fish},
                                                      {"zsh", embedded::completion_zsh}};

Strings values_for(Takes takes, const Context& context) {
  Strings values;
  const auto collect = [&](const std::string& what, const char* list, const char* field) {
    const auto answer = context.call(context.running_site(), {.method = "GET", .path = "/api/v1/" + what});
    for (const auto& item : answer.at(list)) values.push_back(item.at(field));
  };
  if (takes == Takes::job || takes == Takes::job_or_node) collect("queue", "jobs", "id");
  if (takes == Takes::node || takes == Takes::job_or_node) collect("status", "nodes", "name");
  if (takes == Takes::cluster) {
    for (const auto& site : context.all_sites()) values.push_back(site.spec.name);
  } else if (takes == Takes::provider) {
    for (const auto& entry : context.backends.sites) values.push_back(entry.first);
  } else if (takes == Takes::shell) {
    for (const auto& entry : scripts) values.push_back(entry.first);
  }
  return values;
}

}  // namespace

Strings complete(const Strings& typed, Context& context) {
  auto options = common_options();
  const Command* command = nullptr;
  std::string name;
  std::optional<Option> awaited;
  for (const auto& word : Strings(typed.begin(), typed.end() - 1)) {
    if (awaited) {
      context.arguments.options[awaited->name] = word;
      awaited.reset();
    } else if (word.starts_with('-')) {
      for (const auto& option : options) {
        if (option.takes != Takes::nothing &&
            (word == "--" + option.name || word == std::string{'-', option.letter}))
          awaited = option;
      }
    } else if (command == nullptr) {
      name += word + " ";
      const auto found = std::ranges::find(commands(), trim(name), &Command::name);
      if (found == commands().end()) continue;
      command = &*found;
      options.insert(options.end(), command->options.begin(), command->options.end());
    }
  }

  Strings offers;
  const auto takes = awaited                                            ? awaited->takes
                     : command != nullptr && !command->operands.empty() ? command->operands[0].takes
                                                                        : Takes::nothing;
  if (!awaited && typed.back().starts_with('-')) {
    offers.emplace_back("--help");
    for (const auto& option : options) offers.push_back("--" + option.name);
  } else if (takes == Takes::file) {
    return {":files"};
  } else if (awaited || command != nullptr) {
    offers = values_for(takes, context);
  } else {
    for (const auto& each : commands()) {
      if (each.name.starts_with(name))
        offers.emplace_back(split(std::string_view(each.name).substr(name.size()), " ")[0]);
    }
  }
  std::erase_if(offers, [&](const auto& offer) { return !offer.starts_with(typed.back()); });
  return offers;
}

int completion(Context& context) {
  const auto& shell_name = context.arguments.operands.at(0);
  if (!scripts.contains(shell_name)) {
    throw input_error(fmt::format("there is no completion for {}", in_quotes(shell_name)),
                      suggest(shell_name, values_for(Takes::shell, context)));
  }
  fmt::print("{}", scripts.at(shell_name));
  return 0;
}

}  // namespace muster::cli
