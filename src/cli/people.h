#pragma once

#include "cli/context.h"

namespace muster::cli {

/// Where the cluster's members find the web app: --url, its head, or a `muster web` that runs here.
std::string app_url(const Context& context, const Site& site);

/// Invites them, and returns for each {"user", "name", "email", "link", "expires"}.
Json invitations(const Context& context, const Site& site, const std::string& url, const Strings& users);

/// The API's path of a user, or of the owner if there is none.
std::string person_path(const Site& site, const std::optional<std::string>& user);

}  // namespace muster::cli
