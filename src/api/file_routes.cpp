#include "api/download.h"
#include "api/files.h"

namespace muster::api {
namespace {

std::string given_path(const Call& call, const std::string& parameter = "path") {
  auto path = call.request.parameter(parameter);
  if (path.empty()) throw input_error(parameter + " is missing");
  return path;
}

Response show_folder(const Call& call) {
  const auto listing = list_folder(call, call.request.parameter("path"), 20'000);
  auto entries = Json::array();
  for (const auto& each : listing.entries)
    entries.push_back({{"name", each.name},
                       {"kind", each.kind},
                       {"link", each.link},
                       {"size", each.size},
                       {"modified", each.modified}});
  return json_response({{"path", listing.path}, {"whole", listing.whole}, {"entries", std::move(entries)}});
}

Response add_folder(const Call& call) {
  make_folder(call, given_path(call));
  return json_response(Json::object());
}

Response download(const Call& call) { return file_response(call, call.request.parameter("path")); }

Response upload(const Call& call) {
  const auto existing = call.request.parameter("existing") == "replace" ? Existing::replace : Existing::keep;
  store_file(call, given_path(call), existing, call.request.unread);
  return json_response(Json::object());
}

Response rename_file(const Call& call) {
  move_file(call, given_path(call), given_path(call, "to"), Existing::keep);
  return json_response(Json::object());
}

Response remove_file(const Call& call) {
  delete_file(call, given_path(call));
  return json_response(Json::object());
}

}  // namespace

Handlers file_handlers() {
  return {{"list_folder", show_folder}, {"make_folder", add_folder}, {"download", download},
          {"upload", upload},           {"move_file", rename_file},  {"delete_file", remove_file}};
}

}  // namespace muster::api
