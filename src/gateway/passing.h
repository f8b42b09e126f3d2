#pragma once

#include "gateway/visit.h"
#include "openapi/description.h"

/// Requests that a cluster's controller answers. It checks the credential and the role. Nothing else that the
/// client sent reaches it as an identity.
namespace muster::gateway {

Response pass_on(Visit& visit, const openapi::Operation& operation);

/// Also takes Basic authentication, with a password or a token, and asks for it.
Response pass_webdav_on(Visit& visit);

/// Sends the browser to the port of that cluster's notebooks.
Response open_notebook(Visit& visit);
/// For what is asked there.
Response pass_notebook_on(Visit& visit, const std::string& site_id);

}  // namespace muster::gateway
