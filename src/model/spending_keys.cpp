#include "model/spending_keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/file_values.h"

namespace muster {
namespace {

void read_budget(const YamlValue& value, Budget& budget) {
  using file_values::Value;
  if (!value.is_map()) {
    budget.total = value.as(parse_money);
    return;
  }
  value.read({{"usd", [&](Value v) { budget.total = v.as(parse_money); }},
              {"until", [&](Value v) { budget.until = v.as(parse_day) + 24h; }},
              {"each_user", [&](Value v) { budget.each_user = v.as(parse_money); }},
              {"users", [&](Value v) {
                 for (const auto& user : v.entries()) {
                   user.as([&](const auto&) {
                     return file_values::checked_word(user.key(), "a user", "-_.", 32, "researcher.");
                   });
                   budget.users[user.key()] = user.as(parse_money);
                 }
               }}});
}

std::string mail_address(const YamlValue& value) {
  if (!is_mail_address(value.text()))
    throw value.error(fmt::format("{} is not an email address", in_quotes(value.text())));
  return value.text();
}

std::string url_of(const YamlValue& value, const std::string& scheme, const char* example) {
  auto url = value.text();
  const bool whole =
      url.size() < 2000 && printable(url) == url && !url.contains(' ') && !url.ends_with("://");
  if (!whole || !(url.starts_with(scheme + "://") || url.starts_with(scheme + "s://")))
    throw value.error(value.key() + " must be a URL", fmt::format("Write it like {}.", example));
  return url;
}

void read_notify(const YamlValue& value, Notify& notify) {
  using file_values::Value;
  value.read(
      {{"email", [&](Value v) { notify.email = file_values::list(v, mail_address, 20); }},
       {"from", [&](Value v) { notify.from = mail_address(v); }},
       {"smtp", [&](Value v) { notify.smtp = url_of(v, "smtp", "smtps://name:password@mail.example.org"); }},
       {"webhook",
        [&](Value v) { notify.webhook = url_of(v, "http", "https://chat.example.org/hooks/1a2b"); }}});
  if (notify.from.empty() && !notify.email.empty()) notify.from = notify.email[0];
  if (notify.smtp.empty() && !notify.email.empty())
    throw value.key_error("email needs a mail server", "Add 'smtp: smtps://name:password@mail.example.org'.");
  if (!notify.smtp.empty() && notify.from.empty())
    throw value.key_error("mail needs a sender", "Add 'email:' or 'from:'.");
}

}  // namespace

bool is_mail_address(std::string_view text) {
  const auto parts = split(text, "@");
  const auto plain = [](unsigned char c) {
    return c > ' ' && c < 0x7f && !std::string_view("<>()[],;:\\\"").contains(static_cast<char>(c));
  };
  return parts.size() == 2 && !parts[0].empty() && !parts[1].empty() && text.size() < 255 &&
         std::ranges::all_of(text, plain);
}

YamlValue::Fields spending_keys(ClusterSpec& spec) {
  using file_values::Value;
  return {
      {"budget", [&](Value v) { read_budget(v, spec.budget); }},
      {"billing",
       [&](Value v) { spec.billing = static_cast<Billing>(file_values::choice(v, {"second", "hour"})); }},
      {"pause_after",
       [&](Value v) {
         spec.pause_after.reset();
         if (lower(v.text()) != "never") spec.pause_after = file_values::duration(v, 5s, 24h * 365);
       }},
      {"notify", [&](Value v) { read_notify(v, spec.notify); }},
  };
}

}  // namespace muster
