package hub

import rbacv1 "k8s.io/api/rbac/v1"

// Controller is a part of Orlop that can be switched on and off by name.
type Controller struct {
	Name string
	// Optional keeps it out of the default set.
	Optional bool
	// Workers is the default worker count.
	Workers int
	// Rules adds the rights that it needs.
	Rules func(Settings, *Rules)
	Setup func(*Hub) error
}

// Rules collects RBAC rules. The key is the namespace, or "" for the cluster.
type Rules map[string][]rbacv1.PolicyRule

// Allow adds cluster-wide rights on a group's resource.
func (r *Rules) Allow(group, resource string, verbs ...string) {
	r.Add("", rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs})
}

// Watch adds the cluster-wide rights to read and watch a group's resource, and any more.
func (r *Rules) Watch(group, resource string, more ...string) {
	r.Allow(group, resource, append([]string{"get", "list", "watch"}, more...)...)
}

// Add adds a rule for one namespace or, given "", for the cluster.
func (r *Rules) Add(namespace string, rule rbacv1.PolicyRule) {
	(*r)[namespace] = append((*r)[namespace], rule)
}
