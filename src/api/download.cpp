#include "api/download.h"

#include <fmt/chrono.h>
#include <unistd.h>

#include "api/files.h"
#include "os/web.h"

namespace muster::api {
namespace {

/// The first byte and the one after the last. Nothing for a header that may be ignored.
std::optional<std::pair<std::int64_t, std::int64_t>> range_in(const std::string& header, std::int64_t size) {
  const auto ends = split(std::string_view(header).substr(header.find('=') + 1), "-");
  if (!header.starts_with("bytes=") || ends.size() != 2) return std::nullopt;
  const auto first = parse_integer(ends[0]), last = parse_integer(ends[1]);
  if (ends[0].empty() && last) return std::pair(size - std::min(*last, size), size);
  if (!first || (!ends[1].empty() && last < first)) return std::nullopt;
  return std::pair(*first, std::min(last.value_or(size), size - 1) + 1);
}

}  // namespace

std::string http_date(std::time_t time) {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time));
}

Response file_response(const Call& call, const std::string& path) {
  const auto& request = call.request;
  const auto file = open_file(call, path);
  const auto name = os::web::escape(os::Path(path).filename().string());
  Response response{.type = "application/octet-stream",
                    .headers = {{"content-disposition", "attachment; filename*=UTF-8''" + name},
                                {"accept-ranges", "bytes"},
                                {"etag", file.version},
                                {"last-modified", http_date(file.modified)}},
                    .length = static_cast<std::uint64_t>(file.size)};
  const bool unchanged = request.header("if-range").empty() || request.header("if-range") == file.version;
  if (const auto range = range_in(request.header("range"), file.size); range && unchanged) {
    const auto [from, to] = *range;
    response.status = from < to ? 206 : 416;
    response.length = std::max<std::int64_t>(to - from, 0);
    response.headers["content-range"] =
        fmt::format("bytes {}/{}", from < to ? fmt::format("{}-{}", from, to - 1) : "*", file.size);
    ::lseek(file.fd->get(), from, SEEK_SET);
  }
  response.stream = [fd = file.fd, length = response.length, check = call.caller_check()](const auto& sink) {
    for (auto left = length; left > 0;) {
      check();
      const auto piece = os::read_all(fd->get(), std::min<std::uint64_t>(left, 256U << 10));
      if (piece.empty()) throw Error("the file has shrunk");
      sink(piece);
      left -= piece.size();
    }
  };
  return response;
}

}  // namespace muster::api
