// RFC 4918, at /dav/CLUSTER/. No XML is read: every answer has all of a file's properties, and none can be
// set.
#include <fmt/format.h>

#include <ranges>

#include "api/download.h"
#include "api/files.h"
#include "openapi/description.h"
#include "os/web.h"

namespace muster::api {
namespace {

/// Thrown for the statuses that only WebDAV has.
struct Refusal {
  int status;
  const char* why;
};

/// Where a URL's path leads on the cluster. The top is "".
struct Target {
  explicit Target(const std::string& url_path) {
    const auto end = std::min(url_path.find('/', openapi::webdav_root.size()), url_path.size());
    prefix = url_path.substr(0, end);
    path = os::Path(url_path.substr(end)).lexically_normal();
    if (path.ends_with('/')) path.pop_back();
  }
  std::string href(const std::string& below = "") const {
    return os::web::escape_path(prefix + path + below);
  }

  std::string prefix, path;
};

Response with_status(int status) { return {.status = status, .type = "text/plain"}; }

Response xml_response(int status, std::string_view root, std::string_view inner) {
  return {
      status,
      fmt::format(R"(<?xml version="1.0" encoding="utf-8"?><D:{0} xmlns:D="DAV:">{1}</D:{0}>)", root, inner),
      "application/xml; charset=utf-8"};
}

constexpr std::string_view lock_kind =
    "<D:lockscope><D:exclusive/></D:lockscope><D:locktype><D:write/></D:locktype>";

std::string properties_of(const std::string& href, const Entry& entry) {
  const bool folder = entry.kind == Entry::Kind::folder;
  return fmt::format(
      "<D:response><D:href>{}{}</D:href><D:propstat><D:prop>{}<D:getlastmodified>{}</D:getlastmodified>"
      "<D:supportedlock><D:lockentry>{}</D:lockentry></D:supportedlock></D:prop><D:status>HTTP/1.1 200 "
      "OK</D:status></D:propstat></D:response>",
      href, folder ? "/" : "",
      folder ? "<D:resourcetype><D:collection/></D:resourcetype>"
             : fmt::format(
                   "<D:resourcetype/><D:getcontentlength>{}</D:getcontentlength><D:getetag>{}</D:getetag>",
                   entry.size, entry.version),
      http_date(entry.modified), lock_kind);
}

Entry present_entry(const Call& call, const std::string& path) {
  const auto entry = entry_at(call, path.empty() ? "/home" : path);
  if (!entry) throw not_found(fmt::format("there is no {}", in_quotes(path)));
  return *entry;
}

Locks::Claim claim_of(const Call& call, const std::string& header = "if") {
  return {call.caller.user, call.request.header(header)};
}

/// Whether it exists. Throws unless it may be changed, or made.
bool prepare_change(const Call& call, const Target& target) {
  if (std::ranges::count(target.path, '/') < 2)
    throw forbidden("only what is in /home and /shared can be changed");
  if (const auto above = entry_at(call, os::Path(target.path).parent_path());
      !above || above->kind != Entry::Kind::folder)
    throw conflict(fmt::format("the folder of {} does not exist", in_quotes(target.path)));
  if (call.locks.bars(target.path, claim_of(call))) throw Refusal{423, "it is locked"};
  return entry_at(call, target.path).has_value();
}

/// So that a client does not replace what it has not seen.
void check_version(const Call& call, const Target& target) {
  const auto entry = entry_at(call, target.path);
  const auto matches = [&](const std::string& versions) {
    return entry && (versions == "*" || versions.contains(entry->version));
  };
  if ((call.request.headers.contains("if-match") && !matches(call.request.header("if-match"))) ||
      matches(call.request.header("if-none-match")))
    throw Refusal{412, "it has changed"};
}

Listing top_listing(const Call& call) {
  Listing listing{"/", {}};
  for (const auto& top : top_folders(call)) {
    // One that lies deeper is reached by its name.
    if (top.rfind('/') == 0) listing.entries.push_back(present_entry(call, top));
  }
  return listing;
}

Response find_properties(const Call& call, const Target& target) {
  const auto entry = present_entry(call, target.path);
  auto answers = properties_of(target.href(), entry);
  const auto depth = call.request.header("depth");
  if (entry.kind != Entry::Kind::folder || depth == "0") return xml_response(207, "multistatus", answers);
  if (depth != "1") throw forbidden("a folder is listed with a Depth of 0 or 1");
  constexpr std::size_t most_listed = 100'000;
  const auto listing = target.path.empty() ? top_listing(call) : list_folder(call, target.path, most_listed);
  // A client that synchronises would delete what a part of the list lacks.
  if (!listing.whole) throw Refusal{507, "the folder has more than 100,000 entries"};
  for (const auto& each : listing.entries) {
    // A client that deletes a folder starts with what is in it, and would empty the one that a link leads to.
    if (each.kind == Entry::Kind::file || (each.kind == Entry::Kind::folder && !each.link))
      answers += properties_of(target.href("/" + each.name), each);
  }
  return xml_response(207, "multistatus", answers);
}

Response set_properties(const Call& call, const Target& target) {
  present_entry(call, target.path);
  prepare_change(call, target);
  return xml_response(
      207, "multistatus",
      fmt::format("<D:response><D:href>{}</D:href><D:status>HTTP/1.1 403 Forbidden</D:status></D:response>",
                  target.href()));
}

Response get_resource(const Call& call, const Target& target) {
  if (present_entry(call, target.path).kind != Entry::Kind::folder) return file_response(call, target.path);
  return {.body = "This is a folder. Open its address with a WebDAV client.\n", .type = "text/plain"};
}

Response put_resource(const Call& call, const Target& target) {
  if (call.request.headers.contains("content-range")) throw input_error("a file can be sent only whole");
  const bool existed = prepare_change(call, target);
  check_version(call, target);
  // ownCloud's header, without which clients that synchronise can go only by size.
  const auto modified = parse_integer(call.request.header("x-oc-mtime"));
  store_file(call, target.path, Existing::replace, call.request.unread, modified);
  return with_status(existed ? 204 : 201);
}

Response make_collection(const Call& call, const Target& target) {
  if (!call.request.body.empty()) throw Refusal{415, "a new folder takes no body"};
  if (target.path.empty() || entry_at(call, target.path) || prepare_change(call, target))
    throw Refusal{405, "it exists already"};
  make_folder(call, target.path);
  return with_status(201);
}

Response delete_resource(const Call& call, const Target& target) {
  present_entry(call, target.path);
  prepare_change(call, target);
  check_version(call, target);
  delete_file(call, target.path);
  call.locks.forget(target.path);
  return with_status(204);
}

Response copy_or_move(const Call& call, const Target& from) {
  const auto& request = call.request;
  const Target to(os::http::path_in(request.header("destination")));
  if (to.prefix != from.prefix) throw Refusal{502, "the destination is not on this cluster"};
  present_entry(call, from.path);
  if (is_within(to.path, from.path) || is_within(from.path, to.path))
    throw forbidden("the one is the other, or holds it");
  const bool existed = prepare_change(call, to);
  const auto existing = lower(request.header("overwrite")) == "f" ? Existing::keep : Existing::replace;
  if (existed && existing == Existing::keep) throw Refusal{412, "the destination exists"};
  if (request.method == "COPY") {
    copy_file(call, from.path, to.path, existing, request.header("depth") != "0");
  } else {
    prepare_change(call, from);
    move_file(call, from.path, to.path, existing);
    call.locks.forget(from.path);
  }
  return with_status(existed ? 204 : 201);
}

Response lock_resource(const Call& call, const Target& target) {
  const bool renews = call.request.body.empty(), makes = !renews && !prepare_change(call, target);
  if (makes) store_file(call, target.path, Existing::keep, [](const auto& /*nothing*/) {});
  check_writable(call, target.path);
  const auto token =
      renews ? call.locks.renew(target.path, claim_of(call)) : call.locks.take(target.path, call.caller.user);
  if (token.empty()) throw renews ? Refusal{412, "you have no lock on it"} : Refusal{423, "it is locked"};
  auto response = xml_response(
      makes ? 201 : 200, "prop",
      fmt::format("<D:lockdiscovery><D:activelock>{}<D:depth>infinity</D:depth><D:timeout>Second-{}</"
                  "D:timeout><D:locktoken><D:href>{}</D:href></D:locktoken><D:lockroot><D:href>{}</D:href></"
                  "D:lockroot></D:activelock></D:lockdiscovery>",
                  lock_kind, Locks::life / 1s, token, target.href()));
  response.headers["lock-token"] = "<" + token + ">";
  return response;
}

Response unlock_resource(const Call& call, const Target& target) {
  if (!call.locks.release(target.path, claim_of(call, "lock-token")))
    throw conflict("you have no such lock on it");
  return with_status(204);
}

}  // namespace

Response answer_webdav(const Call& call) try {
  static const std::map<std::string, Response (*)(const Call&, const Target&)> methods{
      {"PROPFIND", find_properties}, {"PROPPATCH", set_properties}, {"GET", get_resource},
      {"HEAD", get_resource},        {"PUT", put_resource},         {"MKCOL", make_collection},
      {"DELETE", delete_resource},   {"COPY", copy_or_move},        {"MOVE", copy_or_move},
      {"LOCK", lock_resource},       {"UNLOCK", unlock_resource}};
  if (const auto known = methods.find(call.request.method); known != methods.end())
    return known->second(call, Target(call.request.path));
  auto response = with_status(call.request.method == "OPTIONS" ? 200 : 405);
  response.headers = {{"dav", "1, 2"},
                      {"allow", fmt::format("OPTIONS, {}", fmt::join(std::views::keys(methods), ", "))}};
  return response;
} catch (const Refusal& refusal) {
  return json_response({{"error", refusal.why}, {"remedy", ""}}, refusal.status);
}

}  // namespace muster::api
