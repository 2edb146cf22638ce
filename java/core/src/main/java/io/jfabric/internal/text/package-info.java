/** The text that users type and see, and the addresses and ports that it names. */
@NullMarked
package io.jfabric.internal.text;

import org.jspecify.annotations.NullMarked;
