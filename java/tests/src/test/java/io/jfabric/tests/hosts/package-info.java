/** Networks, containers and firewalls, each in namespaces that its test makes. */
@NullMarked
package io.jfabric.tests.hosts;

import org.jspecify.annotations.NullMarked;
