#include "sim/swf.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <memory>

#include "base/error.h"
#include "base/text.h"

namespace muster::sim {
namespace {

constexpr std::string_view gzip_magic = "\x1f\x8b";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
/// Over 300 years, or processors. It keeps all sums within 64 bits.
constexpr double largest_field = 1e10;

Error too_large(const std::string& name, std::size_t limit) {
  return input_error(fmt::format("{} holds more than {}", name, format_bytes(static_cast<Bytes>(limit))),
                     "Replay it in parts.");
}

std::string gunzip(std::string_view packed, const std::string& name, std::size_t limit) {
  z_stream stream{};
  constexpr int with_gzip_header = 16;
  if (inflateInit2(&stream, MAX_WBITS + with_gzip_header) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  std::string text, chunk(std::size_t{1} << 16, '\0');
  for (;;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    const int status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw input_error(fmt::format("{} cannot be unpacked: {}", name,
                                    stream.msg != nullptr ? stream.msg : "it ends too soon"),
                        "Download it again.");
    }
    const auto produced = chunk.size() - stream.avail_out;
    if (text.size() + produced > limit) throw too_large(name, limit);
    text.append(chunk, 0, produced);
    if (status == Z_OK) continue;
    // As for gzip itself, another member may follow, and so may padding.
    if (packed.find_first_not_of('\0', packed.size() - stream.avail_in) == std::string_view::npos)
      return text;
    inflateReset(&stream);
  }
}

/// Takes the next word off the front of a line.
std::string_view next_field(std::string_view& line) {
  const auto blank = [](char each) { return each == ' ' || each == '\t' || each == '\r'; };
  const auto* first = std::ranges::find_if_not(line, blank);
  const auto* last = std::find_if(first, line.end(), blank);
  line = {last, line.end()};
  return {first, last};
}

Duration from_seconds(double seconds) { return Duration(std::llround(seconds * 1000)); }

}  // namespace

Log parse_swf(std::string_view bytes, const std::string& name, std::int64_t cpus_per_node,
              std::size_t limit) {
  if (bytes.size() > limit) throw too_large(name, limit);
  const auto unpacked = bytes.starts_with(gzip_magic) ? gunzip(bytes, name, limit) : "";
  auto text = bytes.starts_with(gzip_magic) ? unpacked : bytes;
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());

  Log log;
  for (std::int64_t number = 1; !text.empty(); ++number) {
    auto line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    auto word = next_field(line);
    if (word.empty() || word[0] == ';' || word[0] == '#') continue;

    constexpr std::array meanings{"job number", "submit time", "wait time", "run time", "processor count"};
    std::array<double, meanings.size()> fields{};
    for (std::size_t i = 0; i < fields.size(); ++i, word = next_field(line)) {
      const auto [end, error] = std::from_chars(word.begin(), word.end(), fields[i]);
      const bool is_number = error == std::errc{} && end == word.end();
      if (is_number && std::abs(fields[i]) <= largest_field) continue;
      throw input_error(
          fmt::format("{}:{}: the {} {}", name, number, meanings[i],
                      word.empty() ? "is missing"
                                   : in_quotes(word) + (is_number ? " is out of range" : " is not a number")),
          "A log in Standard Workload Format, plain or gzip, has one job a line. Each starts with its "
          "number, "
          "its submit, wait and run times in seconds, and its processors.");
    }
    const auto [job, submit, wait, run, processors] = fields;
    if (submit < 0 || run <= 0 || processors <= 0) {
      log.skipped += 1;
    } else {
      log.jobs.push_back({Time(from_seconds(submit)), std::max(from_seconds(run), 1ms),
                          (std::llround(std::ceil(processors)) + cpus_per_node - 1) / cpus_per_node});
    }
  }
  return log;
}

}  // namespace muster::sim
