// Stands between a site and its client, and makes the changes to the request and to the response's
// head that .htaccess files ask for.
#pragma once

#include "core/htaccess/engine/response_editor.h"
#include "instances/server/exchange/exchange.h"

namespace velocity {

struct HtaccessEdits {
  htaccess::Content content = htaccess::Content::kServersOwn;
  std::unique_ptr<htaccess::ResponseEditor> editor;
  const htaccess::FieldList* request_fields = nullptr;  // They are copied.
  std::string challenge;                                // For WWW-Authenticate.
  int error_status = 0;        // Of an ErrorDocument, whose script gets a GET without a body.
  bool forces_status = false;  // That script cannot be told of the status, and will say 200.
};

// What to answer on: a filter that `client` owns, or `client` itself if there is nothing to do.
Exchange& with_htaccess_edits(Exchange& client, HtaccessEdits edits);

}  // namespace velocity
