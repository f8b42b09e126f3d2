#include "model/yaml_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace muster {
namespace {

Error error_at(const YamlValue::Source& source, YAML::Mark mark, const std::string& message,
               std::string remedy) {
  const auto all = split(source.text, "\n");
  const auto line = std::clamp<std::size_t>(std::max(mark.line, 0), 0, all.size() - 1);
  const std::size_t column = std::max(mark.column, 0);
  auto text = fmt::format("{}:{}:{}: {}", source.file, line + 1, column + 1, message);
  if (!trim(all[line]).empty() && all[line].size() <= 200) {
    text += fmt::format("\n  {}\n  {:>{}}", printable(all[line].substr(0, all[line].find('\r'))), '^',
                        column + 1);
  }
  return input_error(text, std::move(remedy));
}

}  // namespace

YamlValue YamlValue::parse(const Source& source) {
  try {
    // One document at a time: LoadAll never returns on some malformed input.
    const auto root = YAML::Load(source.text);
    const auto all = split(source.text, "\n");
    for (int line = std::max(root.Mark().line, 0) + 1; line + 1 < std::ssize(all); ++line) {
      const auto content = [](std::string_view text) {
        return !trim(text.substr(0, text.find('#'))).empty();
      };
      if (all[line].starts_with("---") && std::any_of(all.begin() + line + 1, all.end(), content)) {
        YAML::Mark mark;
        mark.line = line;
        throw error_at(source, mark, "a second document starts here", "Keep one cluster in a file.");
      }
    }
    return {source, root, "the file", root.Mark()};
  } catch (const YAML::Exception& cause) {
    throw error_at(
        source, cause.mark, "this is not valid YAML: " + printable(cause.msg),
        source.text.contains('\t')
            ? "Indent with spaces: YAML does not allow tabs."
            : "Check the indentation, the brackets and the space after each colon, here and just above.");
  }
}

Error YamlValue::error(const std::string& message, std::string remedy) const {
  return error_at(*source_, empty() ? key_mark_ : node_.Mark(), message, std::move(remedy));
}

Error YamlValue::key_error(const std::string& message, std::string remedy) const {
  return error_at(*source_, key_mark_, message, std::move(remedy));
}

std::string YamlValue::text() const {
  if (empty()) throw error(fmt::format("{} has no value", key_), "Give it one, or remove the line.");
  if (!node_.IsScalar()) throw error(fmt::format("{} takes one value, not a list or a map", key_));
  return node_.Scalar();
}

int YamlValue::integer(int least, int most) const {
  const auto number = parse_integer(trim(text()));
  if (!number || *number < least || *number > most) {
    throw error(
        fmt::format("{} must be a whole number from {} to {}, not {}", key_, least, most, in_quotes(text())));
  }
  return static_cast<int>(*number);
}

bool YamlValue::boolean() const {
  const auto written = text();
  bool value = false;
  if (!YAML::convert<bool>::decode(node_, value)) {
    throw error(fmt::format("{} must be true or false, not {}", key_, in_quotes(written)),
                suggest(written, {"true", "false"}));
  }
  return value;
}

std::vector<YamlValue> YamlValue::items() const {
  if (node_.IsScalar() || node_.IsMap()) return {*this};
  std::vector<YamlValue> result;
  for (const auto& item : node_) result.push_back({*source_, item, key_, key_mark_});
  return result;
}

std::vector<YamlValue> YamlValue::entries() const {
  if (!node_.IsMap() && !empty()) {
    throw error(
        fmt::format("{} must hold 'key: value' pairs", key_),
        node_.IsSequence() ? "Leave out the dashes or square brackets." : "Put a space after each colon.");
  }
  std::vector<YamlValue> result;
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    result.push_back({*source_, entry.second, entry.first.Scalar(), entry.first.Mark()});
    if (!seen.insert(result.back().key_).second) {
      throw result.back().key_error(fmt::format("{} is given twice", in_quotes(result.back().key_)),
                                    "Keep one.");
    }
  }
  return result;
}

void YamlValue::read(const Fields& fields) const {
  Strings known;
  for (const auto& field : fields) known.push_back(field.first);
  for (const auto& entry : entries()) {
    const auto found = std::ranges::find(known, entry.key_);
    if (found == known.end()) {
      throw entry.key_error(
          fmt::format("unknown key {}", in_quotes(entry.key_)),
          entry.key_.contains(':') ? "Put a space after the colon." : suggest(entry.key_, known));
    }
    fields[found - known.begin()].second(entry);
  }
}

}  // namespace muster
