include(GNUInstallDirs)

# velocity looks for velocity-php beside its own file, and only velocity belongs in PATH. The link
# is relative, so the installed tree may be moved.
set(program_dir ${CMAKE_INSTALL_LIBEXECDIR}/velocity)
install(TARGETS velocity velocity-php DESTINATION ${program_dir})
file(RELATIVE_PATH link_target
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/velocity/velocity)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/link)
file(CREATE_LINK ${link_target} ${PROJECT_BINARY_DIR}/link/velocity SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/link/velocity TYPE BIN)
