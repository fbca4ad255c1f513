# Writes presets/NAME.json into preset_files.inc, as the rows {"NAME", "JSON"} of a C++ table.
function(velocity_embed_presets)
  file(GLOB files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/presets/*.json)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    cmake_path(GET file STEM name)
    file(READ ${file} json)
    string(APPEND rows "{\"${name}\", R\"preset(${json})preset\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT preset_files.inc @ONLY CONTENT [[
constexpr auto kPresetFiles = std::to_array<PresetFile>({
@rows@});
]])
endfunction()
