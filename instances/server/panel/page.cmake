# Joins the panel's sources into panel_page.inc, a C++ string.
# The modules become one, so each stands after those it imports, and top-level names are unique.
function(velocity_embed_panel)
  set(modules dom format api notice history chart virtual_rows sorted_table tabs theme status
    session overview_tab applications_tab workers_tab cache_tab push_tab cluster_tab connections_tab
    replacements_tab jobs_tab certificates_tab main)
  list(TRANSFORM modules REPLACE "(.+)" "script/\\1.js")

  foreach(file page.html style.css ${modules})
    set(path ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${file})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} source)
    if(file STREQUAL page.html)
      set(html "${source}")
    elseif(file STREQUAL style.css)
      set(style "${source}")
    else()
      string(REGEX REPLACE "\nimport [^;]*;" "" source "${source}")
      string(APPEND script "${source}")
    endif()
  endforeach()

  string(CONFIGURE "${html}" page @ONLY)
  file(CONFIGURE OUTPUT panel_page.inc @ONLY CONTENT [[
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
constexpr std::string_view kPage = R"panel(@page@)panel";
#pragma GCC diagnostic pop
]])
endfunction()
