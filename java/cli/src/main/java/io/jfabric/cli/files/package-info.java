/** The files that commands read and write. */
@NullMarked
package io.jfabric.cli.files;

import org.jspecify.annotations.NullMarked;
