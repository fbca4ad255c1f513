include(GNUInstallDirs)

# The components are:
#   server       velocity, velocity-acme, velocity-cluster, the units and the documents
#   php          velocity-phpX.Y and its extension, which can be added alone from the build of
#                another series
#   php-default  the link velocity-php, which gives this series the sites that name no php.version
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME server)

# velocity looks for the others beside its own file, and only velocity belongs in PATH. The links
# are relative, so the installed tree may be moved.
set(program_dir ${CMAKE_INSTALL_LIBEXECDIR}/velocity)
install(TARGETS velocity velocity-acme velocity-cluster DESTINATION ${program_dir})
file(RELATIVE_PATH link_target
  ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/velocity/velocity)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/link)
file(CREATE_LINK ${link_target} ${PROJECT_BINARY_DIR}/link/velocity SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/link/velocity TYPE BIN)

install(PROGRAMS $<TARGET_FILE:velocity-php> RENAME velocity-php${php_series}
  DESTINATION ${program_dir} COMPONENT php)
install(FILES $<TARGET_FILE:velocity-php-extension> RENAME velocity-php${php_series}.so
  DESTINATION ${program_dir} COMPONENT php)
file(CREATE_LINK velocity-php${php_series} ${PROJECT_BINARY_DIR}/link/velocity-php SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/link/velocity-php
  DESTINATION ${program_dir} COMPONENT php-default)

install(FILES ${PROJECT_BINARY_DIR}/velocity.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/velocity.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME velocity)
install(FILES ${PROJECT_BINARY_DIR}/velocity.zsh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _velocity)
install(DIRECTORY docs/ TYPE DOC)

function(velocity_install_unit unit description config runtime_dir)
  configure_file(packaging/systemd/velocity.service.in ${unit} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endfunction()
velocity_install_unit(velocity.service "Velocity PHP application server" velocity.json velocity)
velocity_install_unit(velocity@.service "Velocity PHP application server for %i" %i.json velocity-%i)
