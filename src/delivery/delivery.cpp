#include "delivery/delivery.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/addresses.h"
#include "embedded/delivery.h"
#include "os/crypto.h"
#include "os/guard.h"
#include "os/web.h"

namespace muster::delivery {
namespace {

/// This machine itself, and where clouds hand out its credentials.
const Strings inner_ranges{"0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16",
                           "::/127",    "fe80::/10",   "fd00:ec2::/32"};
constexpr int name_service = 53;

/// The query of a link is often its secret.
std::string without_queries(std::string text) {
  for (auto at = text.find('?'); at != std::string::npos; at = text.find('?', at + 1))
    text.erase(at + 1, text.find_first_of(" \"", at) - at - 1);
  return text;
}

/// An encoded word of RFC 2047 holds any text, and folding keeps each within its 75 characters.
std::string header_text(std::string_view text) {
  const auto plain = [](unsigned char c) { return c >= ' ' && c < 0x7f; };
  if (std::ranges::all_of(text, plain) && !text.contains("=?")) return std::string(text.substr(0, 200));
  Strings words;
  while (!text.empty() && words.size() < 5) {
    auto size = std::min<std::size_t>(text.size(), 42);
    while (size < std::min<std::size_t>(text.size(), 45) && (text[size] & 0xc0) == 0x80) ++size;
    words.push_back(fmt::format("=?utf-8?B?{}?=", os::base64(text.substr(0, size))));
    text.remove_prefix(size);
  }
  return fmt::format("{}", fmt::join(words, "\r\n "));
}

class HeadDelivery : public Delivery {
 public:
  void copy(const Transfer& transfer, const Errand& errand, const std::stop_token& stop) override {
    const auto filled = [&](const std::string& place) { return replaced(place, "%j", errand.job); };
    // `timeout 0` passes a signal on to all that the script has started.
    auto command = os::as_user(
        errand.user, errand.folder,
        {"setpriv", "--pdeathsig", "TERM", "timeout", "0", "bash", "-c", std::string(embedded::copy_sh)});
    command.env.insert(command.env.end(),
                       {"from=" + filled(transfer.from), "to=" + filled(transfer.to), "job=" + errand.job});
    std::string refused;
    const auto may_connect = [&](const std::string& address, int port) {
      const auto holds = [&](const std::string& range) { return overlap(range, address); };
      if (port == name_service || std::ranges::none_of(inner_ranges, holds) ||
          std::ranges::any_of(errand.allowed, holds))
        return true;
      refused = address;
      return false;
    };
    const auto result = os::run_guarded(command, may_connect, stop);
    if (result.status == 0) return;
    const auto said = lines(result.err);
    const auto cause = !refused.empty() ? fmt::format(
                                              "it leads to {}, a loopback or link-local address, which "
                                              "'staging: {{allow: ...}}' in the cluster file does not name",
                                              refused)
                       : said.empty()   ? fmt::format("it ended with status {}", result.status)
                                        : std::string(said.back().substr(0, 400));
    throw Error(printable(
        without_queries(fmt::format("{} to {}: {}", filled(transfer.from), filled(transfer.to), cause))));
  }

  void mail(const Notify& how, const Strings& to, const std::string& subject,
            const std::string& text) override {
    std::string body;
    for (std::size_t at = 0; at < text.size(); at += 57) body += os::base64(text.substr(at, 57)) + "\r\n";
    os::web::send_mail(
        how.smtp, how.from, to,
        fmt::format("Date: {:%a, %d %b %Y %T} +0000\r\nMessage-ID: <{}@{}>\r\nFrom: muster <{}>\r\nTo: "
                    "{}\r\nSubject: {}\r\n"
                    "Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\nContent-Type: text/plain; "
                    "charset=utf-8\r\n"
                    "Content-Transfer-Encoding: base64\r\n\r\n{}",
                    fmt::gmtime(std::time(nullptr)), os::random_hex(12), split(how.from, "@").back(),
                    how.from, fmt::join(to, ",\r\n "), header_text(subject), body));
  }

  void post(const std::string& url, const std::string& json) override {
    const auto reply = os::web::fetch({.method = "POST",
                                       .url = url,
                                       .headers = {"Content-Type: application/json"},
                                       .body = json,
                                       .patience = 20s,
                                       .once = true});
    if (reply.status / 100 != 2)
      throw Error(fmt::format("the webhook answered with status {}", reply.status));
  }
};

}  // namespace

std::unique_ptr<Delivery> make_delivery() { return std::make_unique<HeadDelivery>(); }

}  // namespace muster::delivery
