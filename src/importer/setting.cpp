#include "importer/setting.h"

#include <algorithm>

#include "model/file_values.h"

namespace muster::importer {

bool Setting::has(std::string_view key) const {
  return std::ranges::find(members_, key, &Setting::key_) != members_.end();
}

Setting& Setting::operator[](std::string_view key) {
  auto& all = entries();
  const auto found = std::ranges::find(all, key, &Setting::key_);
  if (found == all.end()) {
    static Setting absent;
    return absent;
  }
  if (!*found) found->read_ = true;
  return *found;
}

void Setting::expect(Kind kind, std::string_view what) {
  if (*this && kind_ != kind) throw error(fmt::format("must be {}", what));
  if (!path_.empty()) read_ = true;
}

std::vector<Setting>& Setting::entries() {
  expect(Kind::map, "'key: value' pairs");
  return members_;
}

std::vector<Setting>& Setting::items() {
  expect(Kind::list, "a list, with a dash before each item");
  return members_;
}

const std::string& Setting::text() {
  expect(Kind::value, "one value, not a list or a map");
  return value_;
}

int Setting::integer(int least, int most) {
  const auto number = parse_integer(trim(text()));
  if (!number || *number < least || *number > most)
    throw error(fmt::format("must be a whole number from {} to {}", least, most));
  return static_cast<int>(*number);
}

bool Setting::boolean() {
  const auto written = lower(text());
  if (std::ranges::contains(split("true yes on 1", " "), written)) return true;
  if (!*this || std::ranges::contains(split("false no off 0", " "), written)) return false;
  throw error("must be true or false");
}

const std::string& Setting::word(std::string_view others, std::size_t longest, std::string_view example) {
  const auto& written = text();
  try {
    file_values::checked_word(written, "", others, longest, example);
  } catch (const Error& cause) {
    throw error("is not valid", cause.remedy());
  }
  return written;
}

void Setting::omit(std::string_view why) {
  if (!*this) return;
  omitted_ = true;
  remarks_ = {std::string(why)};
}

void Setting::note(std::string_view why) {
  if (*this && !std::ranges::contains(remarks_, why)) remarks_.emplace_back(why);
}

void Setting::collect(const Reasons& reasons, std::vector<Omission>& all) const {
  for (const auto& remark : remarks_) all.push_back({path_, printable(remark)});
  if (omitted_) return;
  if (!read_ && remarks_.empty()) {
    const auto reason = std::ranges::find_if(
        reasons, [&](const Reason& each) { return std::ranges::contains(split(each.keys, " "), key_); });
    if (reason != reasons.end()) return all.push_back({path_, std::string(reason->why)});
    if (members_.empty()) return all.push_back({path_, "muster does not know this setting."});
  }
  for (const auto& member : members_) member.collect(reasons, all);
}

std::vector<Omission> Setting::omissions(const Reasons& reasons) const {
  std::vector<Omission> all;
  for (const auto& member : members_) member.collect(reasons, all);
  return all;
}

Error Setting::error(const std::string& cause, std::string remedy) const {
  return input_error(fmt::format("{}:{}: {}{}{}", file_, line_, path_, path_.empty() ? "" : " ", cause),
                     std::move(remedy));
}

}  // namespace muster::importer
