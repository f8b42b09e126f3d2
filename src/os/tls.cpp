#include "os/tls.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "os/socket.h"

namespace muster::os {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;

template <class From, class To>
asio::awaitable<void> pump(From& from, To& to) {
  const auto quietly = asio::as_tuple(asio::use_awaitable);
  for (std::vector<char> bytes(65536);;) {
    const auto [unread, size] = co_await from.async_read_some(asio::buffer(bytes), quietly);
    if (unread) co_return;
    const auto [unwritten, written] = co_await asio::async_write(to, asio::buffer(bytes, size), quietly);
    if (unwritten) co_return;
  }
}

asio::awaitable<void> carry(std::shared_ptr<asio::ssl::context> context, Descriptor outer, Descriptor inner) {
  using namespace asio::experimental::awaitable_operators;
  const auto quietly = asio::as_tuple(asio::use_awaitable);
  asio::ssl::stream<Descriptor> secure(std::move(outer), *context);
  asio::steady_timer timer(inner.get_executor(), 10s);
  const auto first =
      co_await (secure.async_handshake(asio::ssl::stream_base::server, quietly) || timer.async_wait(quietly));
  if (first.index() != 0 || std::get<0>(std::get<0>(first))) co_return;
  co_await (pump(secure, inner) || pump(inner, secure));
  timer.expires_after(1s);
  co_await (secure.async_shutdown(quietly) || timer.async_wait(quietly));
}

}  // namespace

struct Tls::State {
  asio::io_context loop{1};
  asio::executor_work_guard<asio::io_context::executor_type> busy{loop.get_executor()};
  std::atomic<std::shared_ptr<asio::ssl::context>> context;
  std::jthread thread{[this] { loop.run(); }};
};

Tls::Tls() : state_(std::make_unique<State>()) {}
Tls::~Tls() { state_->loop.stop(); }

void Tls::use(const std::string& pem) {
  const auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  context->set_password_callback([](auto, auto) { return std::string(); });
  try {
    context->use_certificate_chain(asio::buffer(pem));
    context->use_private_key(asio::buffer(pem), asio::ssl::context::pem);
    if (SSL_CTX_check_private_key(context->native_handle()) != 1)
      throw Error("the key is another certificate's");
  } catch (const std::exception& cause) {
    throw input_error(std::string("the certificate cannot be used: ") + cause.what(),
                      "Give the certificate and its key in PEM form, without a passphrase.");
  }
  state_->context = context;
}

Fd Tls::unwrap(Fd socket) {
  auto [ours, theirs] = socket_pair();
  auto& loop = state_->loop;
  asio::co_spawn(loop,
                 carry(state_->context, Descriptor(loop, socket.release()), Descriptor(loop, ours.release())),
                 asio::detached);
  return std::move(theirs);
}

}  // namespace muster::os
