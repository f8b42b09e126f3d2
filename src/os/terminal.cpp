#include "os/terminal.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/websocket.hpp>
#include <csignal>

namespace muster::os {
namespace {

namespace asio = boost::asio;
namespace websocket = boost::beast::websocket;
using Browser = websocket::stream<asio::local::stream_protocol::socket, false>;

void resize(int terminal, std::string_view size) {
  const auto words = split(size, " ");
  const auto side = [](std::string_view word, int usual) {
    return static_cast<unsigned short>(
        std::clamp<std::int64_t>(parse_integer(word).value_or(usual), 2, 2000));
  };
  const winsize window{side(words.back(), 24), side(words.front(), 80), 0, 0};
  ::ioctl(terminal, TIOCSWINSZ, &window);
}

asio::awaitable<void> pass_keys(Browser& browser, asio::posix::stream_descriptor& terminal) {
  for (boost::beast::flat_buffer message;; message.clear()) {
    co_await browser.async_read(message, asio::use_awaitable);
    if (browser.got_text()) {
      resize(terminal.native_handle(), boost::beast::buffers_to_string(message.data()));
    } else {
      co_await asio::async_write(terminal, message.data(), asio::use_awaitable);
    }
  }
}

asio::awaitable<void> pass_screen(asio::posix::stream_descriptor& terminal, Browser& browser) {
  for (std::vector<char> bytes(16384);;) {
    boost::system::error_code ended;
    const auto size = co_await terminal.async_read_some(asio::buffer(bytes),
                                                        asio::redirect_error(asio::use_awaitable, ended));
    if (ended) break;
    co_await browser.async_write(asio::buffer(bytes, size), asio::use_awaitable);
  }
  co_await browser.async_close(websocket::close_code::normal, asio::use_awaitable);
}

asio::awaitable<void> keep_checking(std::function<void()> check) {
  // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): the analyser does not follow coroutines
  for (asio::steady_timer timer(co_await asio::this_coro::executor);; check()) {
    timer.expires_after(500ms);
    co_await timer.async_wait(asio::use_awaitable);
  }
}

void converse(int socket, const http::Request& request, Fd master, const std::function<void()>& check) {
  asio::io_context loop(1);
  Browser browser(loop, asio::local::stream_protocol(), ::fcntl(socket, F_DUPFD_CLOEXEC, 0));
  asio::posix::stream_descriptor terminal(loop, master.release());
  browser.set_option(websocket::stream_base::timeout{10s, 60s, true});
  browser.read_message_max(mebibyte);
  browser.binary(true);
  boost::beast::http::request<boost::beast::http::empty_body> greeting(boost::beast::http::verb::get, "/",
                                                                       11);
  for (const auto& [name, value] : request.headers) greeting.set(name, value);
  boost::system::error_code refused;
  browser.accept(greeting, refused);
  if (refused) return;
  const auto end = [&](const std::exception_ptr& /*why*/) { loop.stop(); };
  asio::co_spawn(loop, pass_keys(browser, terminal), end);
  asio::co_spawn(loop, pass_screen(terminal, browser), end);
  asio::co_spawn(loop, keep_checking(check), end);
  loop.run();
}

}  // namespace

void serve_terminal(int socket, const http::Request& request, Command command,
                    const std::function<void()>& check_caller) {
  auto master = open("/dev/ptmx", O_RDWR | O_NOCTTY);
  check(::unlockpt(master.get()), "open a terminal");
  resize(master.get(), request.parameter("columns") + " " + request.parameter("rows"));
  Fd slave(check(::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC), "open a terminal"));
  command.argv.insert(command.argv.begin(), {"setsid", "--ctty"});
  command.in = command.out = command.err = slave.get();
  const auto process = Process::start(command);
  slave = {};
  const auto reap = [&] {
    process.signal(SIGKILL);
    process.wait();
  };
  try {
    converse(socket, request, std::move(master), check_caller);
  } catch (const std::exception&) {
    reap();
    throw;
  }
  reap();
}

}  // namespace muster::os
