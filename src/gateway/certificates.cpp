#include "gateway/certificates.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "gateway/entrances.h"
#include "os/process.h"

namespace muster::gateway {
namespace {

namespace fs = std::filesystem;

/// It is kept, so that a browser that has accepted it does not ask again. Apple's refuse any that lasts
/// more than 825 days.
os::Path self_signed(const Options& options) {
  Strings names{"DNS:localhost", "IP:127.0.0.1"};
  for (const auto& name : options.names)
    names.push_back((name.find_first_not_of("0123456789.") == std::string::npos ? "IP:" : "DNS:") + name);
  const auto subjects = fmt::format("subjectAltName={}", fmt::join(names, ","));
  auto path = own_folder(options.home, "certificates") / (digest(subjects) + ".pem");
  if (!fs::exists(path) || fs::last_write_time(path) < fs::file_time_type::clock::now() - 24h * 600) {
    const auto pem = os::output_of({.argv = {"openssl",
                                             "req",
                                             "-x509",
                                             "-newkey",
                                             "ec",
                                             "-pkeyopt",
                                             "ec_paramgen_curve:P-256",
                                             "-noenc",
                                             "-keyout",
                                             "-",
                                             "-days",
                                             "825",
                                             "-subj",
                                             "/CN=muster",
                                             "-addext",
                                             subjects,
                                             "-addext",
                                             "basicConstraints=CA:FALSE",
                                             "-addext",
                                             "extendedKeyUsage=serverAuth"}});
    os::replace_file(path, pem, 0600);
  }
  return path;
}

void renew(os::Tls& tls, const Options& options) {
  const auto folder = own_folder(options.home, "acme");
  const auto stem = (folder / "certificates" / options.names.at(0)).string();
  const auto use = [&] { tls.use(os::read_file(stem + ".crt") + os::read_file(stem + ".key")); };
  Strings argv{"lego",
               "--accept-tos",
               "--http",
               "--email=" + options.acme_email,
               "--domains=" + options.names[0],
               "--path=" + folder.string()};
  if (const auto server = os::environment("MUSTER_ACME_SERVER")) argv.push_back("--server=" + *server);
  const bool has_one = fs::exists(stem + ".crt");
  if (has_one) use();
  argv.emplace_back(has_one ? "renew" : "run");
  if (const auto result = os::run({.argv = argv}, {}, 15min); result.status != 0)
    throw Error(
        printable(result.err.substr(result.err.size() - std::min<std::size_t>(result.err.size(), 400))));
  use();
}

}  // namespace

std::string provide_certificate(os::Tls& tls, const Options& options) {
  if (!options.certificate.empty()) return tls.use(options.certificate), "";
  const auto own = self_signed(options);
  tls.use(os::read_file(own));
  if (options.acme_email.empty()) {
    const auto said =
        os::output_of({.argv = {"openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", own}});
    return std::string(trim(split(said, "=").back()));
  }
  if (!os::find_program("lego"))
    throw Error("ACME needs the program lego, which is not installed", "Install the package lego.");
  std::thread([&] {
    // Let's Encrypt allows five failures an hour.
    for (Duration pause = 2min;; std::this_thread::sleep_for(pause)) {
      try {
        renew(tls, options);
        pause = 12h;
      } catch (const std::exception& error) {
        spdlog::error("no certificate could be had for {}: {}", options.names[0], error.what());
        pause = std::min<Duration>(pause * 2, 1h);
      }
    }
  }).detach();
  return "";
}

}  // namespace muster::gateway
